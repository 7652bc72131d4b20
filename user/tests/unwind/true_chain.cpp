// SPDX-License-Identifier: GPL-2.0-only
#include "true_chain.hpp"

namespace cctrace::test {

Tracee::Mapping TrueChain::stack_at(std::uint64_t sp) const
{
    // The main stack grows without a system call.
    if (!tracee_.mapping_at(sp))
        tracee_.read_mappings();
    const auto* mapping = tracee_.mapping_at(sp);
    if (!mapping)
        throw std::logic_error("rsp is outside all mappings");
    return *mapping;
}

void TrueChain::drop_below(std::uint64_t sp)
{
    callers_.erase(callers_.lower_bound(stack_at(sp).start), callers_.lower_bound(sp));
    floor_ = sp;
}

void TrueChain::assume(const Addresses& chain)
{
    const auto end = stack_at(floor_).end;
    std::size_t next = 1;
    for (auto slot = floor_; slot < end && next < chain.size(); slot += 8)
        if (tracee_.word_at(slot) == chain[next])
            callers_[slot] = {chain[next++]};
}

void TrueChain::called(std::uint64_t sp)
{
    drop_below(sp);
    callers_[sp] = {tracee_.word_at(sp)};
}

void TrueChain::signalled(std::uint64_t sp, std::uint64_t interrupted_ip)
{
    const auto floor = floor_;
    called(sp);
    callers_[sp + 8] = {interrupted_ip, floor};
}

void TrueChain::returned_to(std::uint64_t address)
{
    const auto caller = callers_.lower_bound(floor_);
    if (caller != callers_.end() && caller->second.address == address)
        callers_.erase(caller);
}

bool TrueChain::is_other_stack(std::uint64_t sp) const
{
    return stack_at(sp).end != stack_at(floor_).end;
}

void TrueChain::transferred(std::uint64_t sp, bool is_return)
{
    const bool may_enter_function = !is_return || is_other_stack(sp);
    drop_below(sp);
    // A fiber's first function is given a return address by whoever made its stack.
    const auto* code = tracee_.mapping_at(tracee_.word_at(sp));
    if (may_enter_function && from(0).size() == 1 && code && code->executable)
        called(sp);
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
