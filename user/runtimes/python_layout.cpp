// SPDX-License-Identifier: GPL-2.0-only
// Recognises CPython, and finds where this build keeps its frames.
#include "base/error.hpp"
#include "base/text.hpp"
#include "binary/elf_symbol_list.hpp"
#include "runtimes/interpreter.hpp"

#include <algorithm>
#include <array>

namespace cctrace {
namespace {

constexpr unsigned first_minor = 11;
constexpr unsigned first_minor_with_table = 13;

/// What no version has moved, and the table of later ones leaves out.
constexpr cctrace_python common_layout()
{
    cctrace_python layout{};
    layout.entry_mark = 3;
    layout.type = 8;
    layout.length = 16;
    layout.basic_size = 32;
    layout.string_hash = 24;
    layout.string_state = 32;
    layout.ascii_text = 40;
    layout.other_text = 56;
    layout.bytes_text = 32;
    return layout;
}

/// Of 3.11 and 3.12, which have no table. `interpreters` counts from _PyRuntime.
cctrace_python fixed_layout(unsigned minor)
{
    const auto by_version = [=](std::uint16_t in_11, std::uint16_t in_12) {
        return minor == 11 ? in_11 : in_12;
    };
    cctrace_python layout = common_layout();
    layout.style = by_version(CCTRACE_PYTHON_CALLS, CCTRACE_PYTHON_CALL_ENTRIES);
    layout.entry_mark = by_version(1, 3);
    layout.interpreters = 40;
    layout.next_interpreter = 0;
    layout.threads = by_version(16, 72);
    layout.next_thread = 8;
    layout.thread_id = by_version(152, 136);
    layout.running = 56;
    layout.free_start = by_version(304, 240);
    layout.free_end = by_version(312, 248);
    layout.call_frame = by_version(8, 0);
    layout.outer_call = by_version(16, 8);
    layout.caller = by_version(48, 8);
    layout.code = by_version(32, 0);
    layout.instruction = 56;
    layout.mark = by_version(68, 70);
    layout.name = 128;
    layout.file = 112;
    layout.lines = 136;
    layout.first_line = by_version(72, 68);
    layout.bytecode = by_version(184, 192);
    layout.ascii_text = by_version(48, 40);
    layout.other_text = by_version(72, 56);
    return layout;
}

/// Where each part of _Py_DebugOffsets begins, in words. Every minor version moves them.
struct TableParts {
    unsigned thread;
    unsigned thread_id; ///< within that part
    unsigned frame;
    unsigned code;
    unsigned bytes;
};

constexpr std::array table_parts{
    TableParts{.thread = 19, .thread_id = 5, .frame = 28, .code = 34, .bytes = 64},
    TableParts{.thread = 22, .thread_id = 5, .frame = 31, .code = 39, .bytes = 74},
    TableParts{.thread = 22, .thread_id = 8, .frame = 39, .code = 47, .bytes = 86},
};
constexpr unsigned last_minor = first_minor_with_table + table_parts.size() - 1;

/// From the table that _PyRuntime begins with.
cctrace_python table_layout(const ElfFile& file, std::uint64_t table, unsigned minor)
{
    constexpr unsigned free_threaded = 2;
    constexpr unsigned runtime = 3;
    constexpr unsigned interpreter = 6;
    const TableParts& parts = table_parts.at(minor - first_minor_with_table);
    const auto offset = [&](std::uint64_t word) {
        const auto value = file.value_at<std::uint64_t>(table + 8 * word);
        if (value > UINT16_MAX)
            throw BadData{"an offset that is too large"};
        return static_cast<std::uint16_t>(value);
    };
    if (file.read(table, 8) != "xdebugpy")
        throw BadData{"no table of offsets"};
    if (offset(free_threaded) != 0)
        throw Error("it is a free-threaded build");

    cctrace_python layout = common_layout();
    layout.style = CCTRACE_PYTHON_ENTRIES;
    layout.interpreters = offset(runtime + 2);
    layout.next_interpreter = offset(interpreter + 2);
    layout.threads = offset(interpreter + 3);
    layout.next_thread = offset(parts.thread + 2);
    layout.running = offset(parts.thread + 4);
    layout.thread_id = offset(parts.thread + parts.thread_id);
    layout.caller = offset(parts.frame + 1);
    layout.code = offset(parts.frame + 2);
    layout.instruction = offset(parts.frame + 3);
    layout.mark = offset(parts.frame + 5);
    layout.file = offset(parts.code + 1);
    layout.name = offset(parts.code + 3);
    layout.lines = offset(parts.code + 4);
    layout.first_line = offset(parts.code + 5);
    layout.bytecode = offset(parts.code + 9);

    // Bytes and strings come late in the table, so they also show that no part has grown.
    const unsigned string = parts.bytes + 3;
    if (offset(parts.bytes + 1) != layout.length || offset(parts.bytes + 2) != layout.bytes_text ||
        offset(string + 1) != layout.string_state || offset(string + 3) != layout.ascii_text)
        throw BadData{"a table of another shape"};
    return layout;
}

/// How far the addresses of a file's code are from its offsets.
std::uint64_t code_shift(const ElfFile& file)
{
    std::optional<std::uint64_t> shift;
    for (const GElf_Phdr& load : file.loads()) {
        if ((load.p_flags & PF_X) == 0)
            continue;
        if (shift.value_or(load.p_vaddr - load.p_offset) != load.p_vaddr - load.p_offset)
            throw Error("its code is in segments that were moved apart");
        shift = load.p_vaddr - load.p_offset;
    }
    return shift.value_or(0);
}

cctrace_runtime describe(const ElfFile& file, const ElfSymbolList& symbols, Range loop)
{
    const auto version = symbols.find("Py_Version");
    if (!version)
        throw Error("it is older than Python 3.{}", first_minor);
    const auto number = file.value_at<std::uint32_t>(*version);
    const unsigned major = number >> 24;
    const unsigned minor = number >> 16 & 0xff;
    if (major != 3 || minor < first_minor || minor > last_minor)
        throw Error("it is Python {}.{}, and this cctrace knows 3.{} to 3.{}", major, minor,
                    first_minor, last_minor);

    const std::uint64_t state = symbols.find("_PyRuntime").value_or(0);
    const std::uint64_t code_type = symbols.find("PyCode_Type").value_or(0);
    cctrace_runtime runtime{};
    runtime.kind = CCTRACE_RUNTIME_PYTHON;
    runtime.python =
        minor < first_minor_with_table ? fixed_layout(minor) : table_layout(file, state, minor);
    // Such as a build with --with-trace-refs.
    if (state == 0 || file.value_at<std::uint64_t>(code_type + runtime.python.basic_size) !=
                          runtime.python.bytecode)
        throw BadData{"code objects of another size"};

    const std::uint64_t shift = code_shift(file);
    runtime.python.interpreters += state - shift;
    runtime.loop_start = loop.start - shift;
    runtime.loop_size = loop.size();
    return runtime;
}

} // namespace

Interpreter find_interpreter(const ElfFile& file, std::string_view path)
{
    const std::string_view name = base_name(path);
    if (file.section(".PyRuntime") == nullptr && !name.starts_with("python") &&
        !name.starts_with("libpython"))
        return {};

    std::string reason;
    try {
        for (const ElfSymbolList& symbols :
             {ElfSymbolList::dynamic(file), ElfSymbolList::full(file)}) {
            if (const Range loop = symbols.extent("_PyEval_EvalFrameDefault"); !loop.empty())
                return {describe(file, symbols, loop), {}};
        }
        if (file.section(".PyRuntime") == nullptr)
            return {};
        reason = "it has none of the interpreter's symbols";
    } catch (const Error& error) {
        reason = error.what();
    } catch (const BadData&) {
        reason = "this build lays out its objects in an unknown way";
    }
    return {{}, fmt::format("no Python frames for {}: {}", path, reason)};
}

} // namespace cctrace
