// SPDX-License-Identifier: GPL-2.0-only
#include "table/rule.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>

namespace cctrace {

namespace {

std::string sum(std::string_view base, std::int64_t offset)
{
    return offset == 0 ? std::string(base) : fmt::format("{}{:+}", base, offset);
}

std::string frame_address_words(const Rule& rule, const Registers& registers)
{
    std::string base = registers.names[rule.cfa_reg];
    if (rule.cfa_scale != 0)
        base += fmt::format("+{}*{}", registers.names[rule.cfa_index], rule.cfa_scale);
    base = sum(base, rule.cfa_offset);
    if (rule.flags & CCTRACE_RULE_LOAD_AGAIN)
        base = sum('[' + base + ']', std::int64_t{rule.cfa_link} * 8);
    return rule.flags & CCTRACE_RULE_LOAD_CFA ? sum('[' + base + ']', rule.cfa_addend) : base;
}

std::string step_words(const Rule& rule, const Registers& registers)
{
    auto text = "CFA = " + frame_address_words(rule, registers);
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot) {
        const auto [how, reg, offset] = rule.saved[slot];
        const bool from_reg = how == CCTRACE_SAVED_AT_REG || how == CCTRACE_SAVED_IS_REG;
        const auto place = sum(from_reg ? registers.names[reg] : "CFA", offset);
        const char* name = registers.names[registers.of_slot[slot]];

        if (how == CCTRACE_SAVED_AT_CFA || how == CCTRACE_SAVED_AT_REG)
            text += fmt::format(", {} at {}", name, place);
        else if (how == CCTRACE_SAVED_LOST && registers.of_slot[slot] == registers.link)
            continue;
        else if (how == CCTRACE_SAVED_LOST)
            text += fmt::format(", {} unknown", name);
        else if (how == CCTRACE_SAVED_SAME && slot == CCTRACE_SLOT_IP)
            text += ", no return address";
        else if (how != CCTRACE_SAVED_SAME && (slot != CCTRACE_SLOT_SP || place != "CFA"))
            text += fmt::format(", {} = {}", name, place);
    }
    return text;
}

/// What the uapi header asks of CCTRACE_RULE_PLAIN.
bool has_plain_shape(const Rule& rule, const Registers& registers)
{
    const auto is = [&](cctrace_slot slot, cctrace_saved_how how, std::int16_t offset) {
        return rule.saved[slot].how == how && rule.saved[slot].offset == offset;
    };
    const auto fp_offset = rule.saved[CCTRACE_SLOT_FP].offset;
    const auto ip_offset =
        registers.link ? std::min(rule.saved[CCTRACE_SLOT_IP].offset, registers.plain_ip_offset)
                       : registers.plain_ip_offset;
    return rule.flags == 0 && rule.cfa_scale == 0 &&
           (rule.cfa_reg == registers.fp() ||
            (rule.cfa_reg == registers.sp() && rule.cfa_offset >= 8)) &&
           is(CCTRACE_SLOT_IP, CCTRACE_SAVED_AT_CFA, ip_offset) &&
           is(CCTRACE_SLOT_SP, CCTRACE_SAVED_IS_CFA, 0) &&
           is(CCTRACE_SLOT_FP, fp_offset != 0 ? CCTRACE_SAVED_AT_CFA : CCTRACE_SAVED_SAME,
              fp_offset);
}

} // namespace

Rule Rule::of_kind(cctrace_rule_kind kind, const char* note)
{
    Rule rule{};
    rule.kind = kind;
    rule.note = note;
    return rule;
}

Rule Rule::unknown_format(const std::string& what)
{
    // Notes must outlast their rules. A hostile file could make any number of them.
    constexpr std::size_t most_notes = 256;
    thread_local std::set<std::string> notes;
    const bool is_kept = notes.size() < most_notes || notes.contains(what);
    return of_kind(CCTRACE_RULE_UNKNOWN_FORMAT, is_kept ? notes.insert(what).first->c_str() : "");
}

Rule Rule::with_flags(std::uint8_t more) const
{
    auto rule = *this;
    rule.flags |= more;
    return rule;
}

Rule Rule::with_saved(unsigned slot, cctrace_saved_how how, std::int16_t offset,
                      std::uint8_t reg) const
{
    auto rule = *this;
    rule.saved[slot] = {static_cast<__u8>(how), reg, offset};
    return rule;
}

cctrace_rule Rule::encoded(const Registers& registers) const
{
    auto rule = static_cast<const cctrace_rule&>(*this);
    if (kind == CCTRACE_RULE_GENERAL && has_plain_shape(*this, registers))
        rule.kind = CCTRACE_RULE_PLAIN;
    return rule;
}

std::string Rule::words(const Registers& registers) const
{
    switch (kind) {
    case CCTRACE_RULE_NONE:
        return *note ? fmt::format("no unwind data: {}", note) : "no unwind data";
    case CCTRACE_RULE_UNSUPPORTED:
        return fmt::format("unsupported rule: {}", note);
    case CCTRACE_RULE_STACK_SWITCH:
        return fmt::format("a switch of stacks ({})", note);
    case CCTRACE_RULE_UNKNOWN_FORMAT:
        return fmt::format("unknown format: {}", note);
    case CCTRACE_RULE_ROOT:
        return fmt::format("the outermost frame ({})", note);
    case CCTRACE_RULE_SIGNAL:
        return fmt::format("a signal frame ({})", note);
    case CCTRACE_RULE_FRAME_POINTER:
    case CCTRACE_RULE_FRAME_CHAIN:
        return fmt::format("follow the frame pointer ({})", note);
    default:
        return fmt::format("{} ({})", step_words(*this, registers), note);
    }
}

bool Rule::operator==(const Rule& other) const
{
    const cctrace_rule& left = *this;
    const cctrace_rule& right = other;
    return note == other.note && std::memcmp(&left, &right, sizeof left) == 0;
}

} // namespace cctrace
