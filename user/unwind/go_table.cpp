// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/go_table.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace cctrace::unwind {

namespace {

constexpr std::uint32_t magic_1_18 = 0xfffffff0;
constexpr std::uint32_t magic_1_20 = 0xfffffff1;
/// Instructions of one byte, pointers of eight.
constexpr std::uint32_t x86_64_sizes = 0x08010000;

constexpr std::uint64_t name_field = 4;
constexpr std::uint64_t frame_sizes_field = 16;
constexpr std::uint64_t flags_field_1_18 = 37;
constexpr std::uint64_t flags_field_1_20 = 41;
constexpr std::uint8_t flag_outermost = 1;
constexpr std::uint8_t flag_writes_rsp = 2;

constexpr std::uint64_t max_name_bytes = 32;
constexpr std::uint64_t max_frame_size_bytes = 16 << 10;
constexpr std::uint64_t max_functions_in_window = 8192;
constexpr auto origin = "Go's table of functions";

/// Go keeps no register across a call but rbp, which a frame saves just below its return address.
Rule go_rule(cct_reg base, std::int32_t offset, bool rbp_saved)
{
    auto rule = Rule::call(origin, base, offset);
    for (unsigned slot = CCTRACE_SLOT_BX; slot < CCTRACE_NR_SLOTS; ++slot)
        rule = rule.with_saved(slot, CCTRACE_SAVED_LOST);
    return rbp_saved ? rule.with_saved(CCTRACE_SLOT_BP, CCTRACE_SAVED_AT_CFA, -16) : rule;
}

bool moves_rsp_freely(const Instruction& instruction)
{
    using Move = Instruction::Move;
    return instruction.clobbered & 1U << CCT_SP ||
           (instruction.reg == CCT_SP && instruction.move == Move::load) ||
           (instruction.reg == CCT_SP && instruction.move == Move::assign &&
            instruction.base != CCT_SP);
}

} // namespace

/// Writes the rules of one function.
class GoTable::Function {
public:
    Function(GoTable& table, std::uint64_t index, CodeWindow& code)
        : image_(table.image_), code_(code),
          range_{table.start_of(index), table.start_of(index + 1)}
    {
        const auto info = table.info_of(index);
        const auto& header = table.header_;
        const auto read = [&](std::uint64_t table_at, std::uint64_t field, std::uint64_t size) {
            const auto at = table.address_ + table_at + image_.read_at<std::uint32_t>(info + field);
            return image_.file().read_some(image_.offset_of(at), size);
        };
        const auto name = read(header.names_at, name_field, max_name_bytes);
        name_.assign(name.begin(), std::ranges::find(name, 0));
        flags_ = image_.read_at<std::uint8_t>(
            info + (header.magic == magic_1_18 ? flags_field_1_18 : flags_field_1_20));
        // The C code that cgo links in has entries without frame sizes.
        if (image_.read_at<std::uint32_t>(info + frame_sizes_field) != 0)
            frame_sizes_ = read(header.values_at, frame_sizes_field,
                                std::min(2 * range_.size() + 16, max_frame_size_bytes));
    }

    void fill()
    {
        if (frame_sizes_.empty())
            return;
        fill_from_frame_sizes();
        // The runtime stops at a signal handler only because it cannot read the kernel's frame.
        if ((flags_ & flag_outermost && name_ != "runtime.sigtramp") || is_entry_point())
            code_.rules.set(range_, Rule::of_kind(CCTRACE_RULE_ROOT, origin));
        else if (flags_ & flag_writes_rsp)
            correct_after_switch();
    }

private:
    [[nodiscard]] bool is_entry_point() const
    {
        return name_ == "_rt0_amd64" || name_ == "_rt0_amd64_linux";
    }

    /// A signal handler makes it look as if the interrupted instruction had called these.
    [[nodiscard]] bool is_injected() const
    {
        return name_ == "runtime.asyncPreempt" || name_ == "runtime.sigpanic0" ||
               name_ == "runtime.sigpanic";
    }

    /// The table is pairs of numbers: a change of the frame's size, and for how long it holds.
    void fill_from_frame_sizes()
    {
        ByteCursor cursor(frame_sizes_);
        std::int64_t size = -1;
        for (auto start = range_.start; start < std::min(range_.end, code_.rules.window().end);) {
            const auto change = static_cast<std::uint32_t>(cursor.uleb());
            if (change == 0 && start != range_.start)
                break;
            size += change & 1 ? ~std::int64_t{change >> 1} : change >> 1;
            const auto length = static_cast<std::uint32_t>(cursor.uleb());
            if (size < 0 || size > INT32_MAX - 8 || length == 0)
                throw BadData{"an absurd frame size"};
            fill_run(range_.within({start, start + length}), static_cast<std::int32_t>(size));
            start += length;
        }
    }

    void fill_run(Range run, std::int32_t size)
    {
        const auto fill = [&](Range range, bool rbp_saved) {
            code_.rules.fill(range, go_rule(CCT_SP, size + 8, rbp_saved)
                                        .with_flags(is_injected() ? CCTRACE_RULE_INTERRUPTS : 0));
        };
        if (size > 0 && !std::exchange(past_prologue_, true)) {
            const auto saved_at = end_of_rbp_save(run.start, size);
            has_frame_pointer_ = saved_at.has_value();
            fill({run.start, saved_at.value_or(run.start)}, false);
        }
        fill(run, size > 0 && has_frame_pointer_);
    }

    /// A prologue pushes rbp, or makes the frame and then stores it. `address` is where the frame
    /// first has a size; it may lie before the window.
    std::optional<std::uint64_t> end_of_rbp_save(std::uint64_t address, std::int32_t size)
    {
        constexpr std::uint8_t push_rbp = 0x55;
        const auto bytes = image_.file().read_some(image_.offset_of(address - 1), 16);
        if (size == 8 && bytes.front() == push_rbp)
            return address;
        const auto store = decode(ByteView(bytes).subspan(1), address).value_or(Instruction{});
        if (store.move == Instruction::Move::store && store.reg == CCT_BP && store.base == CCT_SP &&
            store.offset == size - 8)
            return address + store.length;
        return std::nullopt;
    }

    [[nodiscard]] Rule rule_after_switch() const
    {
        // These leave their caller for good: it may go on running on another thread.
        if (name_ == "runtime.mcall" || name_ == "runtime.morestack" || name_ == "runtime.clone")
            return Rule::of_kind(CCTRACE_RULE_ROOT, "the start of Go's system stack");
        if (name_ == "gogo")
            return Rule::of_kind(CCTRACE_RULE_NONE, "Go is between two goroutines");
        const auto rule = has_frame_pointer_
                              ? go_rule(CCT_BP, 16, true)
                              : Rule::of_kind(CCTRACE_RULE_FRAME_POINTER, "Go has switched stacks");
        return rule.with_flags(CCTRACE_RULE_NEW_STACK);
    }

    /// Frame sizes hold up to the switch of stacks, and again in an epilogue.
    void correct_after_switch()
    {
        using Move = Instruction::Move;
        const auto rule = rule_after_switch();
        bool switched = false;
        bool in_epilogue = false;
        for (auto address = range_.start; address < range_.end;) {
            const auto instruction = code_.instruction_at(address);
            if (!instruction)
                break;
            const Range bytes{address, address + instruction->length};
            if (switched && !in_epilogue && instruction->flow != Instruction::Flow::ret)
                code_.rules.set(bytes, rule);
            switched |= moves_rsp_freely(*instruction);
            in_epilogue |= has_frame_pointer_ && instruction->reg == CCT_BP &&
                           (instruction->move == Move::load || instruction->move == Move::pop);
            in_epilogue &= instruction->falls_through();
            address = bytes.end;
        }
    }

    ElfImage& image_;
    CodeWindow& code_;
    Range range_;
    std::string name_;
    std::uint8_t flags_ = 0;
    Bytes frame_sizes_;
    bool past_prologue_ = false;
    bool has_frame_pointer_ = false;
};

GoTable::GoTable(ElfImage& image) : image_(image)
{
    survives([&] {
        const auto address = find_header();
        if (!address)
            return;
        auto header = image_.read_at<Header>(*address);
        header.text = image_.pointer_at(*address + offsetof(Header, text));
        if ((header.magic == magic_1_18 || header.magic == magic_1_20) &&
            header.sizes == x86_64_sizes && header.text != 0) {
            address_ = *address;
            header_ = header;
        }
    });
}

std::optional<std::uint64_t> GoTable::find_header()
{
    for (const auto* name : {".gopclntab", ".data.rel.ro.gopclntab"})
        if (const auto* section = image_.section(name))
            return section->sh_addr;

    // A C linker merges the section of a position-independent program with others.
    const auto* merged = image_.section(".data.rel.ro");
    if (!merged || !image_.section(".go.buildinfo"))
        return std::nullopt;
    const auto words =
        image_.file().read_array<std::uint64_t>(merged->sh_offset, merged->sh_size / 8);
    const auto found = std::ranges::find_if(words, [](std::uint64_t word) {
        return (word | 1) == (std::uint64_t{x86_64_sizes} << 32 | magic_1_20);
    });
    if (found == words.end())
        return std::nullopt;
    return merged->sh_addr + 8 * (found - words.begin());
}

std::uint64_t GoTable::start_of(std::uint64_t index)
{
    return header_.text +
           image_.read_at<std::uint32_t>(address_ + header_.functions_at + 8 * index);
}

std::uint64_t GoTable::info_of(std::uint64_t index)
{
    const auto functions = address_ + header_.functions_at;
    return functions + image_.read_at<std::uint32_t>(functions + 8 * index + 4);
}

void GoTable::fill(CodeWindow& code)
{
    const auto window = code.rules.window();
    survives([&] {
        const auto first =
            first_not(header_.functions, [&](auto i) { return start_of(i + 1) <= window.start; });
        const auto last = std::min(header_.functions, first + max_functions_in_window);
        for (auto index = first; index < last && start_of(index) < window.end; ++index) {
            // Functions that overlap would make the work quadratic.
            if (start_of(index + 1) < start_of(index))
                break;
            survives([&] { Function(*this, index, code).fill(); });
        }
    });
}

} // namespace cctrace::unwind
