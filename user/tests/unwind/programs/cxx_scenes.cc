// SPDX-License-Identifier: GPL-2.0-only
// Usage: cxx_scenes exception|fiber
#include "mark.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <stdexcept>
#include <string_view>

namespace context = boost::context;

struct Guard {
    ~Guard() { KEEP(this); }
};

FUNCTION void thrower()
{
    throw std::runtime_error("thrown");
}

FUNCTION void cleaner()
{
    const Guard guard;
    thrower();
}

FUNCTION void catcher()
{
    try {
        cleaner();
    } catch (const std::exception& error) {
        KEEP(error.what());
    }
}

FUNCTION void switch_fibers()
{
    context::fiber fiber(std::allocator_arg, context::protected_fixedsize_stack(),
                         [](context::fiber&& home) { return std::move(home).resume(); });
    fiber = std::move(fiber).resume();
    fiber = std::move(fiber).resume();
}

int main(int argc, char** argv)
{
    const auto scene = argc == 2 && std::string_view(argv[1]) == "fiber" ? switch_fibers : catcher;
    // The first run binds the symbols, which is tested elsewhere.
    scene();
    MARK();
    scene();
    MARK();
}
