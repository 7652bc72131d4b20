// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/start_up.hpp"

namespace cctrace::unwind {

namespace {

/// The compiler's own entry comes first in an array, but for those that have a priority.
constexpr std::uint64_t max_array_entries = 64;

} // namespace

StartUp::StartUp(ElfImage& image) : entry_(image.entry()), is_program_(image.is_program())
{
    add_function(image, DT_INIT, ".init");
    add_function(image, DT_FINI, ".fini");
    survives([&] { add_array(image, DT_INIT_ARRAY, DT_INIT_ARRAYSZ, ".init_array"); });
    survives([&] { add_array(image, DT_FINI_ARRAY, DT_FINI_ARRAYSZ, ".fini_array"); });
}

void StartUp::add_function(ElfImage& image, std::int64_t tag, std::string_view section)
{
    if (const auto address = image.dynamic(tag))
        functions_.push_back(*address);
    else if (const auto* found = image.section(section))
        functions_.push_back(found->sh_addr);
}

void StartUp::add_array(ElfImage& image, std::int64_t tag, std::int64_t size_tag,
                        std::string_view section)
{
    const auto* found = image.section(section);
    const auto start = image.dynamic(tag).value_or(found ? found->sh_addr : 0);
    const auto size = image.dynamic(size_tag).value_or(found ? found->sh_size : 0);
    for (std::uint64_t i = 0; i < std::min(size / 8, max_array_entries); ++i)
        functions_.push_back(image.pointer_at(start + 8 * i));
}

/// An entry point runs straight on until it leaves for good. Old linkers give a library one too,
/// its first function; the loader's differs from that in making a call before any branch.
void StartUp::fill_entry(CodeWindow& code) const
{
    using Flow = Instruction::Flow;
    bool is_entry = is_program_;
    auto end = entry_;
    while (code.rules.is_gap(end)) {
        const auto instruction = code.instruction_at(end).value_or(Instruction{});
        if (instruction.flow == Flow::ret || (instruction.flow == Flow::branch && !is_entry))
            return;
        is_entry |= instruction.flow == Flow::call;
        end += instruction.length;
        // musl's ends with a call of the function that follows it.
        if (!instruction.falls_through() || instruction.target == code.skip_filler(end))
            break;
    }
    if (is_entry)
        code.rules.fill({entry_, end}, Rule::of_kind(CCTRACE_RULE_ROOT, "the entry point"));
}

void StartUp::fill(CodeWindow& code, CodeReader& reader) const
{
    for (const auto address : functions_)
        reader.read_function({address, "the instructions of a constructor or destructor"});
    fill_entry(code);
}

} // namespace cctrace::unwind
