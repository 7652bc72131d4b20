// SPDX-License-Identifier: GPL-2.0-only
// Calls that are known to be slow, among fast ones. COUNT is how long they take, in milliseconds.
#include "scene.h"

#include <csetjmp>
#include <fcntl.h>
#include <initializer_list>
#include <sys/sdt.h>

static long count;
static std::jmp_buf escape;

extern "C" {

FRAME void naps(long milliseconds)
{
    // The tests tell a long nap by the number of files, which poll() and ppoll() both take.
    pollfd ignored{-1, 0, 0};
    poll_for(&ignored, milliseconds > 0, milliseconds);
}

FRAME void* one_nap_in_ten(void*)
{
    for (int round = 0; round < 10; ++round)
        naps(round == 5 ? count : 0);
    return nullptr;
}

FRAME void syscalls()
{
    const pthread_t threads[] = {spawn(one_nap_in_ten, 0), spawn(one_nap_in_ten, 0)};
    for (const pthread_t thread : threads)
        pthread_join(thread, nullptr);
}

enum Way { returns, recurses, throws, jumps, ends_in_own_code, hangs };

FRAME long finishes(long result)
{
    naps(count);
    return result;
}

FRAME long work(Way way, long depth)
{
    if (way == recurses && depth > 0) {
        const long inner = work(way, depth - 1);
        NO_TAIL_CALL();
        return inner + 1;
    }
    if (way == ends_in_own_code)
        return finishes(77);
    if (way == hangs)
        say("hanging");
    if (way != returns)
        naps(way == hangs ? -1 : count);
    if (way == throws)
        throw way;
    if (way == jumps)
        std::longjmp(escape, 1);
    return 0;
}

FRAME void leaves_work(Way way)
{
    try {
        if (setjmp(escape) == 0)
            work(way, 0);
    } catch (Way) {
        say("caught");
    }
}

FRAME void calls()
{
    for (const Way way : {throws, returns, jumps, returns})
        leaves_work(way);
    work(recurses, 2);
    work(ends_in_own_code, 0);
    NO_TAIL_CALL();
}

FRAME int ends_in_libc(long milliseconds)
{
    return poll(nullptr, 0, static_cast<int>(milliseconds));
}

FRAME void tail_calls()
{
    ends_in_libc(0);
    ends_in_libc(count);
    NO_TAIL_CALL();
}

/// Deeper than the call that has thrown.
FRAME void* idles_after_a_throw(void*)
{
    leaves_work(throws);
    volatile char room[4096] = {};
    say("idling");
    naps(room[0] - 1);
    return nullptr;
}

FRAME void never_ends()
{
    spawn(idles_after_a_throw, 0);
    work(hangs, 0);
    NO_TAIL_CALL();
}

FRAME void starts(long job)
{
    STAP_PROBE1(shop, start, job);
}

FRAME void* completes(void* job)
{
    STAP_PROBE2(shop, done, job, 5);
    return nullptr;
}

/// The first job is the slow one. Another thread ends it.
FRAME void jobs()
{
    starts(1);
    starts(2);
    completes(reinterpret_cast<void*>(2));
    naps(count);
    pthread_join(spawn(completes, 1), nullptr);
}

FRAME void queries()
{
    for (long query = 1; query <= 3; ++query) {
        starts(query);
        naps(query == 2 ? count : 0);
        completes(reinterpret_cast<void*>(query));
    }
}

FRAME void reads_disk()
{
    alignas(4 * KIB) static char block[8 * KIB];
    const int disk = open("/dev/nullb0", O_RDONLY | O_DIRECT);
    for (int round = 0; round < 2; ++round) {
        if (system_call(SYS_read, disk, reinterpret_cast<long>(block), sizeof block) < 0)
            errx(1, "cannot read");
    }
}
}

MODES({"calls", calls}, {"jobs", jobs}, {"never_ends", never_ends}, {"queries", queries},
      {"reads_disk", reads_disk}, {"syscalls", syscalls}, {"tail_calls", tail_calls})
