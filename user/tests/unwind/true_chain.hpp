// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "tracee.hpp"

namespace cctrace::test {

/// The callers of one thread, known from watching its calls and returns. It uses no unwind data.
/// Each stack must have a mapping of its own.
class TrueChain {
public:
    TrueChain(Tracee& tracee, std::uint64_t sp) : tracee_(tracee), floor_(sp) {}

    /// Takes on trust the callers from before the watch began.
    void assume(const Addresses& chain);

    /// Each takes the registers as they are after the event.
    void called(const cct_user_regs& regs);
    void signalled(const cct_user_regs& regs, std::uint64_t interrupted_ip);
    /// A return or a computed jump, which leaves the frames below sp, or their whole stack.
    void transferred(const cct_user_regs& regs, bool is_return);
    /// Before transferred(), for code that moves a return address before it uses it.
    void returned_to(std::uint64_t address);
    [[nodiscard]] bool is_other_stack(std::uint64_t sp) const;

    /// The code that the last function of a fiber has returned to, which can still show as a root.
    [[nodiscard]] std::uint64_t left_root() const { return left_root_; }
    [[nodiscard]] Addresses from(std::uint64_t ip) const;

private:
    struct Caller {
        std::uint64_t address;
        /// For a signal, the floor of the code that it interrupted.
        std::uint64_t resumes_at = 0;
    };

    [[nodiscard]] Tracee::Mapping stack_at(std::uint64_t sp) const;
    [[nodiscard]] std::uint64_t return_address(const cct_user_regs& regs) const;
    bool find_on_stack(std::span<const std::uint64_t> callers);
    void drop_below(std::uint64_t sp);

    Tracee& tracee_;
    /// By the address of the stack slot. A link register counts as the word below sp.
    std::map<std::uint64_t, Caller> callers_;
    /// The present function's callers lie at or above this.
    std::uint64_t floor_;
    std::uint64_t left_root_ = 0;
};

} // namespace cctrace::test
