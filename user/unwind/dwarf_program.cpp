// SPDX-License-Identifier: GPL-2.0-only
//
// libdw can only look up one address, for which it runs the FDE from its start: quadratic in the
// length of a function, and unbounded for a hostile file. This runs each FDE once.
#include "unwind/dwarf_program.hpp"

#include <dwarf.h>

namespace cctrace::unwind {

namespace {

using State = DwarfColumn::State;

constexpr std::size_t max_remembered_rows = 64;

class Interpreter {
public:
    Interpreter(const Cie& cie, ByteView program, std::uint64_t program_address)
        : cie_(cie), code_(program), program_address_(program_address), row_(cie.first_row)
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
            row_.plt = match_plt_expression(expression);
            row_.cfa = row_.plt ? Formula::of_register(CCT_SP, row_.plt->offset)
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
        if (reg < CCT_NR_REGS)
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
            return reg < CCT_NR_REGS ? cie_.first_row.columns[reg] : DwarfColumn{};
        default:
            throw BadData{"an unknown call frame instruction"};
        }
    }

    std::uint64_t unsigned_offset() { return code_.uleb() * cie_.data_factor; }
    std::uint64_t signed_offset() { return code_.sleb() * cie_.data_factor; }
    ByteView block() { return code_.take(code_.uleb()); }

    const Cie& cie_;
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
    for (auto entry = range.start - range.start % PltFormula::entry_size; entry < range.end;
         entry += PltFormula::entry_size) {
        map.fill(range.within({entry, entry + plt.pushed_at}), rule);
        map.fill(range.within({entry + plt.pushed_at, entry + PltFormula::entry_size}), pushed);
    }
}

} // namespace

std::uint64_t read_encoded(ByteCursor& cursor, std::uint8_t encoding, std::uint64_t base)
{
    const auto relative_to = encoding & 0x70;
    if (relative_to != DW_EH_PE_absptr && relative_to != DW_EH_PE_pcrel)
        throw BadData{"an unknown pointer encoding"};
    base = relative_to == DW_EH_PE_pcrel ? base + cursor.position() : 0;

    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor.read<std::uint64_t>();
    case DW_EH_PE_udata4:
        return base + cursor.read<std::uint32_t>();
    case DW_EH_PE_sdata4:
        return base + cursor.read<std::int32_t>();
    case DW_EH_PE_udata2:
        return base + cursor.read<std::uint16_t>();
    case DW_EH_PE_sdata2:
        return base + cursor.read<std::int16_t>();
    case DW_EH_PE_uleb128:
        return base + cursor.uleb();
    case DW_EH_PE_sleb128:
        return base + cursor.sleb();
    default:
        throw BadData{"an unknown pointer encoding"};
    }
}

void run_cie_program(Cie& cie, ByteView program)
{
    Interpreter interpreter(cie, program, 0);
    interpreter.run_row(0);
    cie.first_row = interpreter.row();
}

void run_fde_program(const Cie& cie, ByteView program, std::uint64_t program_address, Range code,
                     const char* origin, RuleMap& map)
{
    const auto wanted = code.within(map.window());
    Interpreter interpreter(cie, program, program_address);
    auto location = code.start;
    try {
        while (location < wanted.end) {
            const auto next = interpreter.run_row(location);
            const auto range = wanted.within({std::exchange(location, next), next});
            if (range.empty())
                continue;
            const auto& row = interpreter.row();
            if (row.plt)
                fill_plt(range, row.to_rule(origin), *row.plt, map);
            else
                map.fill(range, row.to_rule(origin));
        }
    } catch (const BadData& bad) {
        map.fill({location, code.end}, Rule::of_kind(CCTRACE_RULE_UNSUPPORTED, bad.why));
    }
}

} // namespace cctrace::unwind
