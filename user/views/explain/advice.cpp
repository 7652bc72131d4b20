// SPDX-License-Identifier: GPL-2.0-only
#include "views/explain/advice.hpp"

#include "base/text.hpp"
#include "table/rule.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

bool is_kind(const Site& site, FileKind kind)
{
    return site.file != nullptr && site.file->kind == kind;
}

std::string jit_cure(Runtime runtime)
{
    switch (runtime) {
    case Runtime::node:
        return "None is needed for a few samples: V8 keeps frame pointers, except in short stubs. "
               "node --perf-basic-prof names its code, and --perf-prof adds lines.";
    case Runtime::java:
        return "Start it with java -XX:+PreserveFramePointer. jcmd PID Compiler.perfmap names its "
               "code.";
    case Runtime::dotnet:
        return "None is needed for a few samples: .NET keeps frame pointers, except in short "
               "stubs. "
               "DOTNET_PerfMapEnabled=1 names its code.";
    default:
        return "Make the code generator keep frame pointers, and write a perf map. If this is the "
               "program's own text, copied to other memory, leave it read-only and unchanged.";
    }
}

/// A debug file has rules only for code that was compiled with -g and without unwind tables.
std::string unwind_data_cure(const Site& site)
{
    if (site.file == nullptr || is_kind(site, FileKind::jit))
        return jit_cure(site.runtime);
    if (site.rule.find("an exception is replacing") != site.rule.npos)
        return "None: this lasts a few instructions.";
    if (site.rule.find("GHC") != site.rule.npos)
        return "None: Haskell's own calls are on another stack, which cctrace does not walk.";
    if (site.rule.find("V8") != site.rule.npos || site.rule.find("Go") != site.rule.npos)
        return "None: this runtime has no rules for the code.";
    if (site.rule.find(Rule::all_data_read) != site.rule.npos)
        return "Give assembly .cfi directives, and compile other code with "
               "-fasynchronous-unwind-tables.";

    std::string cure = fmt::format("Install the debug package of {}", escape(site.file->path));
    if (!site.file->build_id.empty())
        cure += fmt::format(" (build id {}; on Debian, find-dbgsym-packages names it)",
                            escape(site.file->build_id));
    return cure + ", which may have the rules, and record again. For your own code, build with "
                  "-fasynchronous-unwind-tables, and give assembly .cfi directives.";
}

Advice no_kernel_unwind_data(const Site& site)
{
    const std::string_view path = site.file != nullptr ? std::string_view(site.file->path) : "";
    if (!is_kind(site, FileKind::kernel_module))
        return {"The kernel has no unwind entry for this code of its own, such as the few "
                "instructions that enter it or switch tasks.",
                "None: the innermost frames are right."};
    if (path == "[bpf]" || path == "[unknown]" || path.starts_with("[__builtin__"))
        return {"This code was generated in the kernel, and has no unwind entry.",
                "None, but to remove the BPF program or the probe."};
    return {"The module has no unwind entry for this code.",
            "Build the module with the kernel's own configuration, so that objtool runs on it."};
}

Advice no_unwind_data(const Site& site)
{
    if (site.kernel)
        return no_kernel_unwind_data(site);
    if (is_kind(site, FileKind::jit))
        return {"This code is in no file, and keeps no frame pointer to follow.",
                jit_cure(site.runtime)};
    if (site.file == nullptr)
        return {"The thread was in code that belongs to no known file.", jit_cure(site.runtime)};
    return {"No rule in the file says where this function keeps its return address.",
            unwind_data_cure(site)};
}

/// `result` is what the step from the site led to.
Advice bad_step(const Site& site, std::string_view result)
{
    if (site.kernel)
        return {"The kernel stack led to no valid caller, as in the few instructions that "
                "switch stacks.",
                "None is needed if it is rare. Otherwise report it, with the kernel's version."};
    if (is_kind(site, FileKind::jit))
        return {fmt::format("This code is in no file, and its frame pointer led to {}.", result),
                jit_cure(site.runtime)};
    if (site.frame_pointers)
        return {
            fmt::format("The frame pointer led to {}, as it does in code that keeps none.", result),
            "Record without --unwind fp."};
    if (site.rule.find("guess") != site.rule.npos)
        return {fmt::format("The guess at this function's frame led to {}.", result),
                unwind_data_cure(site)};
    return {fmt::format("The step from here led to {}: the unwind data is wrong, or the stack was "
                        "switched or overwritten.",
                        result),
            "If this is assembly, correct its .cfi directives. A fiber's entry says that it is one "
            "with .cfi_undefined for its return address."};
}

} // namespace

Advice advise(Ending ending, const Site& site, const Header& header)
{
    switch (ending) {
    case Ending::NO_UNWIND_DATA:
        return no_unwind_data(site);
    case Ending::BAD_FRAME:
        return bad_step(site, "no valid caller");
    case Ending::FALSE_RETURN:
        return bad_step(site, "an address that follows no call");
    case Ending::NULL_RETURN:
        return bad_step(site, "a null return address that the instructions do not bear out");
    case Ending::STACK_SWITCH:
        return {"The runtime had switched to a stack of its own. The frames of the goroutine or "
                "fiber that it works for are missing.",
                "None: the frames shown are right."};
    case Ending::UNKNOWN_FORMAT:
        return {"This file or its unwind data is in a format that cctrace does not know; the rule "
                "says which.",
                "Upgrade cctrace, or report the format. If the code keeps frame pointers, record "
                "with --unwind fp."};
    case Ending::UNSUPPORTED_RULE:
        return {"The rule here is one that cctrace's tables cannot express, or it needs a register "
                "whose value is gone.",
                "If the code keeps frame pointers, record with --unwind fp. Report the rule."};
    case Ending::UNREADABLE_PAGE:
        return {"The next frame is in memory that cannot be read: unmapped, under userfaultfd, or "
                "a device's.",
                "Keep stacks in ordinary memory. If they are, suspect the rule here."};
    case Ending::TABLE_LATE:
        return {"The unwind table for this code was not loaded yet, and the walk could not wait: "
                "the client did not answer, or the stack could not be copied and the thread not "
                "paused.",
                "Record without --no-wait, raise --max-pause, or record for longer: each table is "
                "late only once."};
    case Ending::TABLE_MEMORY:
        return {"The unwind table for this code did not fit under the memory cap.",
                "Raise --table-memory."};
    case Ending::DEPTH_LIMIT:
        if (site.kernel)
            return {"The kernel stack has more frames than a sample holds.",
                    "None: the innermost frames are right."};
        return {fmt::format("The stack is deeper than the limit of {} frames.", header.max_stack),
                "Raise --max-stack."};
    case Ending::STACK_MOVED:
        return {"The walk was deferred, and the thread's registers changed first, as when a signal "
                "is delivered or its handler returns.",
                "Record for longer: once tables are loaded, few walks are deferred."};
    case Ending::EXITED:
        return {"exit or exec had taken the address space away.",
                "None: the user stack no longer existed."};
    case Ending::COMPAT_TASK:
        return {"cctrace does not walk the user stacks of 32-bit programs.",
                "Build it as a 64-bit program."};
    case Ending::RETURN_PROBE:
        return {"The thread was in a uprobe's trampoline, or a uretprobe was just replacing this "
                "function's return address.",
                "Remove the probe while you record."};
    case Ending::POOL_EMPTY:
        return {"More walks were deferred at once than the module has room for.",
                "Raise --max-requests, or record fewer threads at a time."};
    case Ending::NO_MEMORY:
        return {"The kernel had no memory for a code map or a table.",
                "Free some memory, or record fewer processes."};
    case Ending::STALE_MAP:
        return {"The list of the process's executable ranges was out of date, and could not be "
                "rebuilt.",
                "Record for longer: the next walk tries again."};
    case Ending::RESULT_LOST:
        return {"The frames never reached the file: the ring was full, or the file is cut or "
                "corrupt.",
                "Raise --buffer-size, and stop recordings with Ctrl-C or SIGTERM."};
    case Ending::FILE_STALLED:
        return {"Reading this file took more than four times --max-pause: its file system had "
                "stopped answering or is very slow, or no CPU was free to read it.",
                "Check the mount and its server. Run the program from a local disk, or raise "
                "--max-pause."};
    case Ending::FILE_UNREADABLE:
        return {"This file could not be read, even with the rights of the process that ran it.",
                "Check that its file system is still connected, or run the program from a local "
                "disk."};
    case Ending::FILE_CHANGED:
        return {"This file was written to while it was mapped, so it may no longer hold the code "
                "that ran.",
                "Restart the program. Install a new version by renaming it over the old one, and "
                "link with --build-id, which lets a file show that it was only touched."};
    case Ending::INTERPRETER:
        return {"The native frames are all there, but the Python frames could not be read: one was "
                "half pushed or popped, their memory was out of reach, or the interpreter had not "
                "been recognised yet.",
                "None is needed if it is rare. Otherwise record without --no-wait, raise "
                "--buffer-size, or leave them out with --no-python."};
    case Ending::COMPLETE:
    case Ending::NONE:
    case Ending::DEFERRED:
        break;
    }
    return {"A newer cctrace made this recording.", "Upgrade cctrace."};
}

Advice advise_on_guess(const Site& site)
{
    if (site.kernel)
        return {"This code was interrupted in a kernel that unwinds by frame pointers, or is a BPF "
                "program. Its direct caller may be missing.",
                "On x86-64, build the kernel with CONFIG_UNWINDER_ORC. On arm64, and for a BPF "
                "program, there is none."};
    return {"No rule covers this code, so its caller was guessed. The frames shown are return "
            "addresses, but callers between them may be missing.",
            site.frame_pointers ? "Record without --unwind fp." : unwind_data_cure(site)};
}

Runtime runtime_named(std::string_view name)
{
    name = name.substr(name.rfind('/') + 1);
    if (name == "node" || name == "nodejs" || name.starts_with("libnode.so"))
        return Runtime::node;
    if (name == "java" || name == "libjvm.so")
        return Runtime::java;
    return name == "dotnet" || name == "libcoreclr.so" ? Runtime::dotnet : Runtime::unknown;
}

} // namespace cctrace
