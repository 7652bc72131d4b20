// SPDX-License-Identifier: GPL-2.0-only
#include "true_chain.hpp"

namespace cctrace::test {
namespace {

/// Of the return address, at the first instruction of a function.
std::uint64_t slot_of(const cct_user_regs& regs)
{
    return regs.reg[CCT_SP] - (CCT_HAS_LINK ? 8 : 0);
}

} // namespace

Tracee::Mapping TrueChain::stack_at(std::uint64_t sp) const
{
    // The main stack grows without a system call.
    if (!tracee_.mapping_at(sp))
        tracee_.read_mappings();
    // Only when it is touched, which a call need not do.
    constexpr std::uint64_t largest_frame = 2 << 20;
    for (auto above = sp; above < sp + largest_frame; above += 4096) {
        if (const auto* mapping = tracee_.mapping_at(above))
            return {std::min(sp, mapping->start), mapping->end, 0, false, {}};
    }
    throw std::logic_error("sp is outside all mappings");
}

void TrueChain::drop_below(std::uint64_t sp)
{
    callers_.erase(callers_.lower_bound(stack_at(sp).start), callers_.lower_bound(sp));
    floor_ = sp;
}

bool TrueChain::find_on_stack(std::span<const std::uint64_t> callers)
{
    const auto end = stack_at(floor_).end;
    callers_.clear();
    for (auto slot = floor_; slot < end && !callers.empty(); slot += 8) {
        if (cct_strip_signature(tracee_.word_at(slot)) == callers.front()) {
            callers_[slot] = {callers.front()};
            callers = callers.subspan(1);
        }
    }
    return callers.empty();
}

void TrueChain::assume(const Addresses& chain)
{
    const auto callers = std::span(chain).subspan(1);
    if (!find_on_stack(callers) && CCT_HAS_LINK) {
        find_on_stack(callers.subspan(1));
        callers_[floor_ -= 8] = {callers.front()};
    }
}

std::uint64_t TrueChain::return_address(const cct_user_regs& regs) const
{
    return CCT_HAS_LINK ? cct_strip_signature(regs.reg[CCT_LINK]) : tracee_.word_at(slot_of(regs));
}

void TrueChain::called(const cct_user_regs& regs)
{
    // With a link register, a function can call without a frame of its own.
    const bool shares_slot = CCT_HAS_LINK && floor_ == slot_of(regs) && callers_.contains(floor_);
    drop_below(slot_of(regs) - shares_slot);
    callers_[floor_] = {return_address(regs)};
}

void TrueChain::signalled(const cct_user_regs& regs, std::uint64_t interrupted_ip)
{
    const auto floor = floor_;
    called(regs);
    callers_[slot_of(regs) + 8] = {interrupted_ip, floor};
}

void TrueChain::returned_to(std::uint64_t address)
{
    const auto caller = callers_.lower_bound(floor_);
    if (caller != callers_.end() && caller->second.address == address)
        callers_.erase(caller);
    left_root_ = CCT_HAS_LINK && from(0).size() == 1 ? address : 0;
}

bool TrueChain::is_other_stack(std::uint64_t sp) const
{
    return stack_at(sp).end != stack_at(floor_).end;
}

void TrueChain::transferred(const cct_user_regs& regs, bool is_return)
{
    const bool may_enter_function =
        (!is_return && !CCT_HAS_LINK) || is_other_stack(regs.reg[CCT_SP]);
    const bool has_returned =
        is_return && (!CCT_HAS_LINK || return_address(regs) == regs.reg[CCT_IP]);
    drop_below(has_returned ? regs.reg[CCT_SP] : slot_of(regs));
    // A fiber's first function is given a return address by whoever made its stack.
    const auto* code = tracee_.mapping_at(return_address(regs));
    if (may_enter_function && !(CCT_HAS_LINK && has_returned) && from(0).size() == 1 && code &&
        code->executable)
        called(regs);
}

Addresses TrueChain::from(std::uint64_t ip) const
{
    Addresses chain{ip};
    auto end = stack_at(floor_).end;
    for (auto next = callers_.lower_bound(floor_); next != callers_.end() && next->first < end;) {
        const auto caller = next++->second;
        chain.push_back(caller.address);
        if (caller.resumes_at) {
            next = callers_.lower_bound(caller.resumes_at);
            end = stack_at(caller.resumes_at).end;
        }
    }
    return chain;
}

} // namespace cctrace::test
