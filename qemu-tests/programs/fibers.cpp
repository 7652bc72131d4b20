// SPDX-License-Identifier: GPL-2.0-only
// Fibers whose stacks start out full of code addresses.

#include "scene.h"

#include <ucontext.h>

#include <boost/context/fiber.hpp>
#include <vector>

namespace {

long count;

FRAME void* old_return_address()
{
    return __builtin_return_address(0);
}

std::vector<void*> used_stack()
{
    return std::vector<void*>(16384, old_return_address());
}

/// Hands Boost.Context a stack that someone else owns.
struct Lent {
    void deallocate(boost::context::stack_context&) {}
};

} // namespace

extern "C" {

FRAME void in_fiber()
{
    mark();
}

FRAME void fiber_entry()
{
    in_fiber();
    NO_TAIL_CALL();
}

FRAME void run_ucontext()
{
    auto stack = used_stack();
    ucontext_t caller;
    ucontext_t fiber;

    getcontext(&fiber);
    fiber.uc_stack = {stack.data(), 0, stack.size() * sizeof(void*)};
    fiber.uc_link = &caller;
    makecontext(&fiber, fiber_entry, 0);
    swapcontext(&caller, &fiber);
}

FRAME void run_boost()
{
    using namespace boost::context;
    auto stack = used_stack();
    const preallocated memory{stack.data() + stack.size(), stack.size() * sizeof(void*), {}};

    fiber{std::allocator_arg, memory, Lent{},
          [](fiber&& caller) {
              fiber_entry();
              return std::move(caller);
          }}
        .resume();
}
}

MODES({"boost", run_boost}, {"ucontext", run_ucontext})
