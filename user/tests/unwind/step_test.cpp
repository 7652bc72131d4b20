// SPDX-License-Identifier: GPL-2.0-only
// At every instruction of real programs, the walk must equal the calls that were really made.
#include "machine.hpp"
#include "step_checks.hpp"

#include <algorithm>

using namespace cctrace::test;

namespace {

bool has_in_order(const Names& chain, const Names& wanted)
{
    auto next = chain.begin();
    return std::ranges::all_of(wanted, [&](const auto& name) {
        next = std::find(next, chain.end(), name);
        return next != chain.end() && (++next, true);
    });
}

} // namespace

TEST_CASE("no instruction of main -> foo -> bar skips a caller, however it is built")
{
    const std::string build = GENERATE("bfd", "clang", "unoptimised", "frame-pointers", "no-pie",
                                       "static", "static-pie", "no-header", "debug-frame");
    INFO(build);
    const auto steps = step_through({program("chain-" + build), "marks"}, Span::between_marks);
    check_exact(steps, 150);
    CHECK(steps.first_chain.size() == 4);
    CHECK(steps.first_chain.front() == "main");
    CHECK(steps.first_chain.back() == "_start");
    for (const auto* name : {"foo", "bar", "large_frame", "realigned_frame", "growing_frame"})
        CHECK(steps.visited.contains(name));
    // libdwfl believes GCC about the last two instructions of a realigned frame, and an old clang
    // for arm64 about prologues.
    CHECK(steps.like_libdwfl >= steps.total - (CCT_HAS_LINK && build == "clang" ? 20 : 2));
}

TEST_CASE("a program needs no section headers")
{
    check_exact(step_through({program("chain-bfd.sectionless"), "marks"}, Span::between_marks),
                150);
    check_exact(step_through({program("chain-static.sectionless"), "marks"}, Span::between_marks),
                150);
}

TEST_CASE("every instruction from exec to exit has its whole chain")
{
    const auto dynamic = step_through({program("chain-bfd")}, Span::whole_run);
    check_exact(dynamic, 20'000);
    for (const auto* name : {"_init", "frame_dummy", "constructor", "leave", "_fini", "_exit"})
        CHECK(dynamic.visited.contains(name));
    check_exact(step_through({program("chain-static")}, Span::whole_run), 3'000);
}

TEST_CASE("each linker's PLT, lazy binding and destructors lead to the true caller")
{
    const std::string linker = GENERATE("bfd", "gold", "lld", "mold");
    INFO(linker);
    // From the last mark on, the program binds getppid() and exit(), and runs to its end.
    const auto steps =
        step_through({program("chain-" + linker), "one", "mark"}, Span::between_marks);
    check_exact(steps, 1'500);
    for (const auto* name : {loader, "__do_global_dtors_aux", "_fini", "_exit"})
        CHECK(steps.visited.contains(name));
}

TEST_CASE("the C library has whole chains, and libdwfl agrees")
{
    const auto [scene, function, minimum] = GENERATE(table<const char*, const char*, std::size_t>({
        {"malloc", "realloc", 3'000},
        {"libm", "libm.so.6", 1'000},
        {"vdso", "_clock_getres", 100},
        {"signals", "allow_reading", 300},
        {"vfork", "vfork", 20},
    }));
    INFO(scene);
    // In an emulator, a clock would retry for ever.
    const auto steps = step_through({program("libc_scenes"), scene}, Span::between_marks, bind_now,
                                    scene == std::string("vdso") ? 2'000 : 0);
    check_exact(steps, minimum);
    CHECK(std::ranges::any_of(steps.visited, [wanted = function](const std::string& name) {
        return name.ends_with(wanted);
    }));
    // On arm64, libdwfl has no rules for PLTs and the vDSO.
    CHECK(steps.like_libdwfl >= (CCT_HAS_LINK ? 10 : steps.total));
}

TEST_CASE("dlopen and dlclose have whole chains")
{
    check_exact(step_through({program("libc_scenes"), "dlopen"}, Span::between_marks), 5'000);
}

TEST_CASE("a parent keeps its chain across clone, and the child's ends at its start")
{
    const std::string scene = GENERATE("pthread", "clone", "posix_spawn");
    INFO(scene);
    const auto steps = step_through({program("libc_scenes"), scene}, Span::between_marks, bind_now);
    check_exact(steps, 30);
    CHECK(steps.threads == 2);
}

TEST_CASE("code that switches stacks shows the chain that it leaves or the one that it enters")
{
    const auto [name, scene] = GENERATE(table<const char*, const char*>(
        {{"libc_scenes", "longjmp"}, {"libc_scenes", "makecontext"}, {"cxx_scenes", "fiber"}}));
    INFO(scene);
    const auto steps = step_through({program(name), scene}, Span::between_marks, bind_now);
    check_true(steps, 80, CCT_HAS_LINK ? R"(between two frames|\((set|swap)context\)$)" : nullptr);
    CHECK(steps.ahead > 0);
    CHECK(steps.guessed == 0);
}

TEST_CASE("an exception has whole chains until libgcc overwrites its own frame")
{
    const auto steps = step_through({program("cxx_scenes"), "exception"}, Span::between_marks);
    check_true(steps, 5'000, "an exception is replacing this frame");
    CHECK(steps.visited.contains("_Unwind_Resume"));
    CHECK(steps.like_libdwfl > steps.total * 9 / 10);
}

TEST_CASE(
    "assembly without unwind data, or with an empty FDE, gets true callers flagged as guessed")
{
    const std::string scene = GENERATE("bare_assembly", "printf");
    INFO(scene);
    const auto steps = step_through({program("libc_scenes"), scene}, Span::between_marks, bind_now);
    check_true(steps, 25);
    CHECK((steps.guessed > 0 || scene == "printf"));
}

TEST_CASE("wrong unwind data ends the walk with a reason")
{
    const auto steps =
        step_through({program("libc_scenes"), "wrong_assembly"}, Span::between_marks);
    check_true(steps, 8, "bad frame after 1 of");
    CHECK(steps.stopped.size() == 2);
}

TEST_CASE("musl, which has no unwind data, gets true callers flagged as guessed")
{
    const auto whole = step_through({program("chain-musl-static")}, Span::whole_run);
    check_true(whole, 500);
    CHECK(whole.guessed > 0);

    const auto marked = step_through({program("chain-musl"), "marks"}, Span::between_marks);
    check_true(marked, 150);
    CHECK(marked.first_chain ==
          (CCT_HAS_LINK ? Names{"main", "libc.so"} : Names{"main", "libc.so", "_start"}));

    for (const auto* scene : {"libm", "signals", "clone", "vfork"}) {
        INFO(scene);
        check_true(step_through({program("musl_scenes"), scene}, Span::between_marks), 25);
    }
}

TEST_CASE("a program built without unwind data never gets a false chain")
{
    const auto steps = step_through({program("chain-no-data")}, Span::whole_run);
    // The one frame whose address is kept in memory.
    auto stopped = steps.stopped;
    std::erase_if(stopped, [](const auto& stop) { return stop.second.find("_frame (") + 1; });
    CHECK(list_of(stopped) == "");
    CHECK(list_of(steps.wrong) == "");
    CHECK(steps.guessed > 200);
}

TEST_CASE("Go has exact chains at every instruction, stripped or not")
{
    const std::string name = GENERATE("go_scenes", "go_scenes.stripped", "go_scenes_pie");
    INFO(name);
    const auto steps =
        step_through({program(name), "calls"}, Span::between_marks, {"GODEBUG=asyncpreemptoff=1"});
    check_exact(steps, 100);
    CHECK(steps.first_chain.size() == 4);
    if (name != "go_scenes.stripped")
        CHECK(steps.first_chain ==
              Names{"runtime.breakpoint.abi0", "main.main", "runtime.main", "runtime.goexit.abi0"});
}

TEST_CASE("chains cross from C to Go and back")
{
    const auto in_c = step_through({program("go_scenes"), "cgo"}, Span::first_mark);
    CHECK(in_c.first_ending == "complete");
    CHECK(has_in_order(in_c.first_chain, {"c_leaf", "runtime.asmcgocall.abi0", "main.main",
                                          "runtime.main", "runtime.goexit.abi0"}));

    const auto in_go = step_through({program("go_scenes"), "callback"}, Span::first_mark);
    CHECK(in_go.first_ending == "complete");
    CHECK(has_in_order(in_go.first_chain,
                       {"runtime.cgocallbackg", "crosscall2", "goCallback",
                        "runtime.asmcgocall.abi0", "main.main", "runtime.goexit.abi0"}));
}

TEST_CASE("a chain through V8's code is true, or flagged, and most are not flagged")
{
    const std::string tier = GENERATE("--no-opt", "--always-sparkplug", "--allow-natives-syntax");
    INFO(tier);
    constexpr auto script = R"(
        function leaf(x) { return JSON.stringify(x).length; }
        function middle(list) { return list.map(leaf).reduce((a, b) => a + b); }
        function top(rounds) { while (rounds--) middle([1, 2, 3]); }
        top(process.execArgv.includes("--allow-natives-syntax") ? 300000 : 100);
        process.kill(process.pid, "SIGTRAP");
        top(1e9);)";
    const auto steps = step_through({"node", "--single-threaded", tier, "-e", script},
                                    Span::between_marks, {}, 20'000);
    CHECK(list_of(steps.silently_wrong) == "");
    CHECK(steps.total == 20'000);
    CHECK(steps.flagged_further == 0);
    CHECK(steps.flagged < steps.total * 0.6);
}

TEST_CASE("chains cross V8's built-ins and JIT code")
{
    const auto steps = step_through({"node", "--always-sparkplug", "-e",
                                     "[1].forEach(() => process.kill(process.pid, 'SIGTRAP'))"},
                                    Span::first_mark);
    INFO(Catch::Detail::stringify(steps.first_chain));
    CHECK(steps.first_ending == "complete");
    CHECK(has_in_order(steps.first_chain,
                       {"uv_kill", "[anonymous]", "_ZN4node5StartEiPPc", "__libc_start_main"}));
}
