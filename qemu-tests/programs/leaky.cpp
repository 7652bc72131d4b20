// SPDX-License-Identifier: GPL-2.0-only
// Each function whose name begins with "leaks" leaves blocks of its own size behind.
#include "scene.h"

#include <cstdint>
#include <initializer_list>
#include <malloc.h>
#include <new>
#include <sys/wait.h>

static long count;

/// Keeps the compiler from doing without the block.
static FRAME void* use(void* block)
{
    return block;
}

extern "C" {

FRAME void leaks_by_malloc()
{
    use(malloc(100));
}
FRAME void leaks_by_calloc()
{
    use(calloc(3, 67));
}
FRAME void leaks_by_realloc()
{
    use(realloc(use(realloc(use(nullptr), 10)), 300000));
}
FRAME void leaks_by_reallocarray()
{
    use(reallocarray(use(malloc(10)), 4, 101));
}
FRAME void leaks_by_memalign()
{
    use(memalign(64, 505));
}
FRAME void leaks_by_aligned_alloc()
{
    use(aligned_alloc(64, 640));
}
FRAME void leaks_by_new()
{
    use(new char[707]);
}
FRAME void leaks_by_aligned_new()
{
    use(operator new(832, std::align_val_t{64}));
}

FRAME void leaks_by_posix_memalign()
{
    void* block = nullptr;
    if (posix_memalign(&block, 3, 1) == 0 || posix_memalign(&block, 64, 909) != 0)
        errx(1, "posix_memalign");
}

FRAME void leaks_by_failing_to_grow()
{
    volatile size_t too_much = PTRDIFF_MAX - PAGE;
    use(realloc(use(malloc(1010)), too_much));
}

FRAME void frees_all()
{
    free(use(malloc(1)));
    free(use(calloc(2, 2)));
    free(use(realloc(use(malloc(3)), 100000)));
    delete[] static_cast<char*>(use(new char[4]));
    delete static_cast<long*>(use(new long));
    free(use(nullptr));
}

FRAME void forms()
{
    begin_phase();
    for (long round = 0; round < count; ++round) {
        for (const auto leak :
             {leaks_by_malloc, leaks_by_calloc, leaks_by_realloc, leaks_by_reallocarray,
              leaks_by_memalign, leaks_by_aligned_alloc, leaks_by_new, leaks_by_aligned_new,
              leaks_by_posix_memalign, leaks_by_failing_to_grow, frees_all})
            leak();
    }
    end_phase();
}

FRAME void* hands_over(void*)
{
    for (long round = 0; round < count; ++round) {
        leaks_by_malloc();
        frees_all();
    }
    return malloc(5555);
}

FRAME void threads()
{
    const pthread_t all[] = {spawn(hands_over, 0), spawn(hands_over, 0), spawn(hands_over, 0)};
    for (const pthread_t thread : all) {
        void* block = nullptr;
        pthread_join(thread, &block);
        free(block);
    }
}

FRAME void* leaks_in_parent()
{
    return malloc(111);
}
FRAME void leaks_in_child()
{
    use(malloc(222));
}
FRAME void leaks_after_exec()
{
    use(malloc(333));
}

FRAME void family()
{
    void* const inherited = leaks_in_parent();
    if (fork() == 0) {
        free(inherited);
        leaks_in_child();
        _exit(0);
    }
    if (fork() == 0) {
        leaks_by_malloc();
        execl("/proc/self/exe", "leaky", "after_exec", nullptr);
    }
    while (wait(nullptr) > 0)
        continue;
}

FRAME void after_exec()
{
    leaks_after_exec();
}

FRAME void* caches()
{
    return malloc(1000);
}

/// For each line of input, it leaks one block and renews a cache of ten.
FRAME void serves()
{
    void* cache[10] = {};
    void* older = use(malloc(1));
    say("ready");
    for (char line[8]; read(STDIN_FILENO, line, 1) > 0; say("served")) {
        free(older);
        older = nullptr;
        leaks_by_malloc();
        for (void*& entry : cache) {
            free(entry);
            entry = caches();
        }
    }
}
}

MODES({"after_exec", after_exec}, {"family", family}, {"forms", forms}, {"serves", serves},
      {"threads", threads})
