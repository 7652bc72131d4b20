// SPDX-License-Identifier: GPL-2.0-only
//
// libdw can only look up one address, for which it runs the FDE from its start: quadratic in the
// length of a function, and unbounded for a hostile file. This runs each FDE once.
#include "unwind/dwarf_frames.hpp"

#include "unwind/dwarf_row.hpp"

#include <dwarf.h>

#include <utility>

namespace cctrace {

namespace {

using State = DwarfColumn::State;

constexpr std::size_t max_remembered_rows = 64;
/// Newer than dwarf.h.
constexpr std::uint8_t negate_ra_state_with_pc = 0x2c;

class Interpreter {
public:
    Interpreter(const Architecture& arch, const Cie& cie, const DwarfRow& first_row,
                ByteView program, std::uint64_t program_address)
        : arch_(arch), cie_(cie), first_row_(first_row), code_(program),
          program_address_(program_address), row_(first_row)
    {
    }

    [[nodiscard]] const DwarfRow& row() const { return row_; }

    /// Completes the row that starts at `location`, and returns where it ends.
    std::uint64_t run_row(std::uint64_t location)
    {
        while (!code_.done()) {
            const auto op = code_.read<std::uint8_t>();
            const auto next = advanced(op, location);
            if (!next)
                change_row(op);
            else if (*next < location)
                throw BadData{"rows that run backwards"};
            else if (*next > location)
                return *next;
        }
        return UINT64_MAX;
    }

private:
    std::optional<std::uint64_t> advanced(std::uint8_t op, std::uint64_t location)
    {
        if ((op & 0xc0) == DW_CFA_advance_loc)
            return location + (op & 0x3f) * cie_.code_factor;
        switch (op) {
        case DW_CFA_advance_loc1:
            return location + code_.read<std::uint8_t>() * cie_.code_factor;
        case DW_CFA_advance_loc2:
            return location + code_.read<std::uint16_t>() * cie_.code_factor;
        case DW_CFA_advance_loc4:
            return location + code_.read<std::uint32_t>() * cie_.code_factor;
        case DW_CFA_set_loc:
            return read_encoded(code_, cie_.pointer_encoding, program_address_);
        default:
            return std::nullopt;
        }
    }

    void change_row(std::uint8_t op)
    {
        if ((op & 0xc0) == DW_CFA_offset)
            return change_column(DW_CFA_offset_extended, op & 0x3f);
        if ((op & 0xc0) == DW_CFA_restore)
            return change_column(DW_CFA_restore_extended, op & 0x3f);
        switch (op) {
        case DW_CFA_nop:
            return;
        // The walker strips a return address whether it is signed or not.
        case DW_CFA_AARCH64_negate_ra_state:
        case negate_ra_state_with_pc:
            if (!arch_.registers.link)
                throw BadData{"an unknown call frame instruction"};
            return;
        case DW_CFA_GNU_args_size:
            code_.uleb();
            return;
        case DW_CFA_remember_state:
            if (remembered_.size() == max_remembered_rows)
                throw BadData{"DW_CFA_remember_state nested too deeply"};
            return remembered_.push_back(row_);
        case DW_CFA_restore_state:
            if (remembered_.empty())
                throw BadData{"DW_CFA_restore_state with nothing remembered"};
            row_ = remembered_.back();
            return remembered_.pop_back();
        case DW_CFA_def_cfa:
        case DW_CFA_def_cfa_sf: {
            const auto reg = code_.uleb();
            return define_cfa(reg, op == DW_CFA_def_cfa ? code_.uleb() : signed_offset());
        }
        case DW_CFA_def_cfa_register:
            return define_cfa(code_.uleb(), row_.cfa_offset);
        case DW_CFA_def_cfa_offset:
            return move_cfa(code_.uleb());
        case DW_CFA_def_cfa_offset_sf:
            return move_cfa(signed_offset());
        case DW_CFA_def_cfa_expression: {
            const auto expression = block();
            row_.plt = arch_.match_plt_expression(expression);
            row_.cfa = row_.plt ? Formula::of_register(arch_.registers.sp(), row_.plt->offset)
                                : reduce_expression(expression, false);
            row_.cfa_is_expression = true;
            return;
        }
        default:
            return change_column(op, code_.uleb());
        }
    }

    void define_cfa(std::uint64_t reg, std::uint64_t offset)
    {
        row_.cfa = Formula::of_register(reg, offset);
        row_.cfa_offset = offset;
        row_.cfa_is_expression = false;
        row_.plt.reset();
    }

    // DWARF forbids a new offset or register after an expression. Assembly does it all the same,
    // and relies on libgcc, where a new register ends the expression and a new offset does not.
    void move_cfa(std::uint64_t offset)
    {
        row_.cfa_offset = offset;
        if (!row_.cfa_is_expression)
            row_.cfa.offset = offset;
    }

    void change_column(std::uint8_t op, std::uint64_t reg)
    {
        const auto column = read_column(op, reg);
        if (reg < row_.columns.size())
            row_.columns[reg] = column;
    }

    DwarfColumn read_column(std::uint8_t op, std::uint64_t reg)
    {
        const auto near_cfa = [](bool loaded, std::uint64_t offset) {
            return DwarfColumn{
                State::computed,
                {.base = Formula::frame_address, .loaded = loaded, .offset = offset}};
        };
        switch (op) {
        case DW_CFA_offset_extended:
            return near_cfa(true, unsigned_offset());
        case DW_CFA_offset_extended_sf:
            return near_cfa(true, signed_offset());
        case DW_CFA_GNU_negative_offset_extended:
            return near_cfa(true, -unsigned_offset());
        case DW_CFA_val_offset:
            return near_cfa(false, unsigned_offset());
        case DW_CFA_val_offset_sf:
            return near_cfa(false, signed_offset());
        case DW_CFA_register:
            return {State::computed, Formula::of_register(code_.uleb())};
        case DW_CFA_expression:
            return {State::computed, reduce_expression(block(), true).dereferenced()};
        case DW_CFA_val_expression:
            return {State::computed, reduce_expression(block(), true)};
        case DW_CFA_undefined:
            return {State::undefined, {}};
        case DW_CFA_same_value:
            return {};
        case DW_CFA_restore_extended:
            return reg < row_.columns.size() ? first_row_.columns[reg] : DwarfColumn{};
        default:
            throw BadData{"an unknown call frame instruction"};
        }
    }

    std::uint64_t unsigned_offset() { return code_.uleb() * cie_.data_factor; }
    std::uint64_t signed_offset() { return code_.sleb() * cie_.data_factor; }
    ByteView block() { return code_.take(code_.uleb()); }

    const Architecture& arch_;
    const Cie& cie_;
    const DwarfRow& first_row_;
    ByteCursor code_;
    std::uint64_t program_address_;
    DwarfRow row_;
    std::vector<DwarfRow> remembered_;
};

/// Spelling a PLT out in rows keeps its rules plain.
void fill_plt(Range range, const Rule& rule, PltFormula plt, RuleMap& map)
{
    auto pushed = rule;
    pushed.cfa_offset += 8;
    for (auto entry = range.start - range.start % plt.entry_size; entry < range.end;
         entry += plt.entry_size) {
        map.fill(range.within({entry, entry + plt.pushed_at}), rule);
        map.fill(range.within({entry + plt.pushed_at, entry + plt.entry_size}), pushed);
    }
}

/// The row with which the FDEs of a CIE start.
DwarfRow run_cie_program(const Architecture& arch, const Cie& cie)
{
    if (arch.registers.link ? cie.return_column > arch.registers.ip()
                            : cie.return_column != arch.registers.ip())
        throw BadData{"a return address in an unusual column"};
    DwarfRow empty;
    empty.return_column = static_cast<std::uint8_t>(cie.return_column);
    empty.signal_frame = cie.signal_frame;
    Interpreter interpreter(arch, cie, empty, cie.program, 0);
    interpreter.run_row(0);
    return interpreter.row();
}

/// From a bad instruction on, the rows are unsupported rules that name it.
void run_fde_program(const Architecture& arch, const Fde& fde, const DwarfRow& first_row,
                     ByteView program, const char* origin, RuleMap& map)
{
    const auto wanted = fde.code.within(map.window());
    Interpreter interpreter(arch, fde.cie, first_row, program, fde.program.start);
    auto location = fde.code.start;
    try {
        while (location < wanted.end) {
            const auto next = interpreter.run_row(location);
            const auto range = wanted.within({std::exchange(location, next), next});
            if (range.empty())
                continue;
            const auto& row = interpreter.row();
            if (row.plt)
                fill_plt(range, row.to_rule(arch, origin), *row.plt, map);
            else
                map.fill(range, row.to_rule(arch, origin));
        }
    } catch (const BadData& bad) {
        map.fill({location, fde.code.end}, Rule::of_kind(CCTRACE_RULE_UNSUPPORTED, bad.why));
    }
}

} // namespace

void fill_from_fdes(const Architecture& arch, FdeTable& table, CodeWindow& code)
{
    // In bytes read and filled. No real code comes near it.
    constexpr std::uint64_t budget = 16 << 20;
    constexpr std::uint64_t cost_of_fde = 128;
    constexpr std::uint64_t cost_of_throwing = 4096;

    const Range window = code.rules.window();
    std::uint64_t spent = 0;
    std::optional<std::uint64_t> last_cie;
    DwarfRow first_row;

    const auto fill = [&](const Fde& fde) {
        spent += fde.program.size() + fde.code.within(window).size();
        if (last_cie != fde.cie.address) {
            spent += fde.cie.program.size();
            first_row = run_cie_program(arch, fde.cie);
            last_cie = fde.cie.address;
        }
        const Bytes program = table.read(fde.program);
        // Assembly often has an FDE that says nothing, as in glibc's arithmetic for printf. If the
        // code starts by making a frame, that is plainly false, and worth less than a guess.
        if (std::ranges::any_of(program, [](auto op) { return op != DW_CFA_nop; }) ||
            !arch.overlooks_frame(first_row.to_rule(arch, ""), code, fde.code.start)) {
            run_fde_program(arch, fde, first_row, program, table.section_name(), code.rules);
            arch.correct_function(code, fde.code);
        }
    };
    const auto fill_entry = [&](std::uint64_t index) {
        try {
            fill(table.at(index));
        } catch (const UnknownFormat& format) {
            const auto end = index + 1 < table.size() ? table.start_of(index + 1) : window.end;
            const Range function = window.within({table.start_of(index), end});
            spent += function.size();
            code.rules.fill(function, Rule::unknown_format(format.what));
            throw;
        }
    };
    survives([&] {
        auto index = std::max<std::uint64_t>(table.count_up_to(window.start), 1) - 1;
        // A broken FDE costs only its own function its rules.
        for (; spent < budget && index < table.size() && table.start_of(index) < window.end;
             ++index)
            spent += survives([&] { fill_entry(index); }) ? cost_of_fde : cost_of_throwing;
    });
}

} // namespace cctrace
