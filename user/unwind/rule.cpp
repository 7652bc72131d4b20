// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/rule.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

namespace cctrace::unwind {

namespace {

constexpr std::array<const char*, CCT_NR_REGS> register_names{
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",           "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "return address"};

std::string sum(std::string_view base, std::int64_t offset)
{
    return offset == 0 ? std::string(base) : fmt::format("{}{:+}", base, offset);
}

std::string frame_address_words(const Rule& rule)
{
    std::string base = register_names.at(rule.cfa_reg);
    if (rule.cfa_scale != 0)
        base += fmt::format("+{}*{}", register_names.at(rule.cfa_index), rule.cfa_scale);
    base = sum(base, rule.cfa_offset);
    return rule.flags & CCTRACE_RULE_LOAD_CFA ? sum('[' + base + ']', rule.cfa_addend) : base;
}

std::string step_words(const Rule& rule)
{
    auto text = "CFA = " + frame_address_words(rule);
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot) {
        const auto [how, reg, offset] = rule.saved[slot];
        const bool from_reg = how == CCTRACE_SAVED_AT_REG || how == CCTRACE_SAVED_IS_REG;
        const auto place = sum(from_reg ? register_names.at(reg) : "CFA", offset);
        const char* name = register_names.at(cct_slot_reg(slot));

        if (how == CCTRACE_SAVED_AT_CFA || how == CCTRACE_SAVED_AT_REG)
            text += fmt::format(", {} at {}", name, place);
        else if (how == CCTRACE_SAVED_LOST)
            text += fmt::format(", {} unknown", name);
        else if (how == CCTRACE_SAVED_SAME && slot == CCTRACE_SLOT_IP)
            text += ", no return address";
        else if (how != CCTRACE_SAVED_SAME && (slot != CCTRACE_SLOT_SP || place != "CFA"))
            text += fmt::format(", {} = {}", name, place);
    }
    return text;
}

} // namespace

Rule Rule::of_kind(cctrace_rule_kind kind, const char* note)
{
    Rule rule{};
    rule.kind = kind;
    rule.note = note;
    return rule;
}

Rule Rule::call(const char* note, cct_reg reg, std::int32_t offset)
{
    auto rule = of_kind(CCTRACE_RULE_GENERAL, note);
    rule.cfa_reg = reg;
    rule.cfa_offset = offset;
    return rule.with_saved(CCTRACE_SLOT_IP, CCTRACE_SAVED_AT_CFA, -8)
        .with_saved(CCTRACE_SLOT_SP, CCTRACE_SAVED_IS_CFA);
}

Rule Rule::with_flags(std::uint8_t more) const
{
    auto rule = *this;
    rule.flags |= more;
    return rule;
}

Rule Rule::with_saved(unsigned slot, cctrace_saved_how how, std::int16_t offset, cct_reg reg) const
{
    auto rule = *this;
    rule.saved[slot] = {static_cast<__u8>(how), static_cast<__u8>(reg), offset};
    return rule;
}

cctrace_rule Rule::encoded() const
{
    auto rule = static_cast<const cctrace_rule&>(*this);
    if (kind == CCTRACE_RULE_GENERAL && cct_rule_has_plain_shape(this))
        rule.kind = CCTRACE_RULE_PLAIN;
    return rule;
}

std::string Rule::words() const
{
    switch (kind) {
    case CCTRACE_RULE_NONE:
        return *note ? fmt::format("no unwind data: {}", note) : "no unwind data";
    case CCTRACE_RULE_UNSUPPORTED:
        return fmt::format("unsupported rule: {}", note);
    case CCTRACE_RULE_ROOT:
        return fmt::format("the outermost frame ({})", note);
    case CCTRACE_RULE_SIGNAL:
        return fmt::format("a signal frame ({})", note);
    case CCTRACE_RULE_FRAME_POINTER:
        return fmt::format("follow the frame pointer ({})", note);
    default:
        return fmt::format("{} ({})", step_words(*this), note);
    }
}

bool Rule::operator==(const Rule& other) const
{
    const cctrace_rule& left = *this;
    const cctrace_rule& right = other;
    return note == other.note && std::memcmp(&left, &right, sizeof left) == 0;
}

} // namespace cctrace::unwind
