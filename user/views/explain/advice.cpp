// SPDX-License-Identifier: GPL-2.0-only
#include "views/explain/advice.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

const char* const jit_cure =
    "Make the runtime keep frame pointers and write a perf map: node --perf-basic-prof, "
    "java -XX:+PreserveFramePointer, DOTNET_PerfMapEnabled=1.";

std::string unwind_data_cure(const File& file)
{
    std::string cure = fmt::format("Install the debug package of {}", escape(file.path));
    if (!file.build_id.empty())
        cure += fmt::format(" (build id {}; on Debian, find-dbgsym-packages names it)",
                            escape(file.build_id));
    return cure + ", which may have the rules, and record again. For your own code, build with "
                  "-fasynchronous-unwind-tables, and give assembly .cfi directives.";
}

bool is_jit(const File* file)
{
    return file != nullptr && file->kind == FileKind::jit;
}

Advice no_unwind_data(bool kernel, const File* file)
{
    if (kernel)
        return {"The kernel has no unwind entry for this code: a BPF program, a trampoline, a "
                "retpoline, or a module that was built without objtool.",
                "Build the module with the kernel's own configuration. For generated code there "
                "is none."};
    if (is_jit(file))
        return {"This code was generated at run time, and keeps no frame pointer to follow.",
                jit_cure};
    if (file == nullptr)
        return {"The thread was in code that belongs to no known file.", jit_cure};
    return {"No rule in the file says where this function keeps its return address.",
            unwind_data_cure(*file)};
}

Advice bad_frame(bool kernel, const File* file)
{
    if (kernel)
        return {"The kernel stack led to no valid caller, as in the few instructions that "
                "switch stacks.",
                "None is needed if it is rare. Otherwise report it, with the kernel's version."};
    if (is_jit(file))
        return {"The frame pointer of this generated code led to no valid caller.", jit_cure};
    return {"The step from here led to no valid caller: the unwind data is wrong, the stack is "
            "corrupt, or --unwind fp met code without frame pointers.",
            "Record with --unwind auto. If this is assembly, correct its .cfi directives."};
}

} // namespace

Advice advise(Ending ending, bool kernel, const File* file, const Header& header)
{
    switch (ending) {
    case Ending::NO_UNWIND_DATA:
        return no_unwind_data(kernel, file);
    case Ending::BAD_FRAME:
        return bad_frame(kernel, file);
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
        if (kernel)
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
        return {"A uretprobe had replaced this function's return address, or the thread was in a "
                "uprobe's trampoline.",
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
                "stopped answering, or is very slow.",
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
    case Ending::COMPLETE:
    case Ending::NONE:
    case Ending::DEFERRED:
        break;
    }
    return {"A newer cctrace made this recording.", "Upgrade cctrace."};
}

Advice advise_on_guess(bool kernel, const File* file)
{
    if (kernel)
        return {"This code was interrupted in a kernel that unwinds by frame pointers, or is a BPF "
                "program. Its direct caller may be missing.",
                "Build the kernel with CONFIG_UNWINDER_ORC. For a BPF program there is none."};
    return {"No rule covers this code, so its caller was guessed. The frames shown are return "
            "addresses, but callers between them may be missing.",
            file == nullptr || is_jit(file) ? jit_cure : unwind_data_cure(*file)};
}

} // namespace cctrace
