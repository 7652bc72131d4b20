// SPDX-License-Identifier: GPL-2.0-only
#include "stepper.hpp"

#include "base/ending.hpp"
#include "base/error.hpp"
#include "true_chain.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace cctrace::test {

namespace {

using Flow = Upcoming::Flow;

constexpr std::size_t max_steps = 100'000;
/// From GCC 13 on, a static program takes more than that to register its FDEs before main().
constexpr std::size_t max_steps_of_a_run = 400'000;

std::vector<char*> c_strings(const Names& words)
{
    std::vector<char*> pointers;
    for (const auto& word : words)
        pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

int wait_for(pid_t thread)
{
    int status = 0;
    if (::waitpid(thread, &status, __WALL) != thread)
        throw Error("waitpid failed with errno {}", errno);
    return status;
}

int resume(__ptrace_request how, pid_t thread, long signal = 0)
{
    ::ptrace(how, thread, nullptr, signal);
    return wait_for(thread);
}

/// A program that is stopped after its exec, and killed at the end.
class Child {
public:
    Child(const Names& command, const Names& environment)
    {
        const auto arguments = c_strings(command);
        const auto variables = c_strings(environment);
        pid = ::fork();
        if (pid == 0) {
            ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
            ::execvpe(arguments[0], arguments.data(), variables.data());
            ::_exit(127);
        }
        if (pid < 0 || !WIFSTOPPED(wait_for(pid)))
            throw Error("cannot run {} under ptrace", command[0]);
        ::ptrace(PTRACE_SETOPTIONS, pid, nullptr, PTRACE_O_EXITKILL);
    }
    Child(const Child&) = delete;
    ~Child()
    {
        if (::waitpid(pid, nullptr, WNOHANG) == 0 && ::kill(pid, SIGKILL) == 0)
            ::waitpid(pid, nullptr, 0);
    }

    void run_to_mark() const
    {
        for (int signal = 0; signal != SIGTRAP;) {
            const int status = resume(PTRACE_CONT, pid, signal);
            if (!WIFSTOPPED(status))
                throw Error("the program ended before its mark, with status {:#x}", status);
            signal = WSTOPSIG(status);
        }
        pass_mark(pid);
    }

    pid_t pid;
};

class ThreadStepper {
public:
    ThreadStepper(Tracee& tracee, pid_t thread, TrueChain truth, Steps& steps)
        : tracee_(tracee), thread_(thread), truth_(std::move(truth)), steps_(steps)
    {
    }

    /// Until the thread exits, execs or reaches a mark.
    void run()
    {
        ::ptrace(PTRACE_SETOPTIONS, thread_, nullptr,
                 PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEVFORK |
                     PTRACE_O_TRACEEXEC);
        for (regs_ = registers_of(thread_); steps_.total < steps_.limit && step();)
            ;
        settle_doubts(false);
    }

private:
    struct Doubt {
        Walk walk;
        Addresses truth;
    };

    bool step()
    {
        const auto ip = regs_.reg[CCT_IP];
        const Upcoming next = upcoming(tracee_, regs_);
        if (next.flow == Flow::mark)
            return false;
        const bool is_syscall = next.flow == Flow::system_call || next.flow == Flow::sigreturn;

        ++steps_.total;
        steps_.signed_links += cct_strip_signature(regs_.reg[CCT_LINK]) != regs_.reg[CCT_LINK];
        if (seen_.insert(ip).second)
            steps_.visited.insert(tracee_.name_of(ip));
        steps_.like_libdwfl += check(regs_) == tracee_.walk_with_libdwfl(thread_);
        if (is_syscall)
            check(inside_system_call(regs_));

        const auto sp = regs_.reg[CCT_SP];
        if (!execute())
            return false;
        if (is_syscall && !interrupted_)
            tracee_.read_mappings();
        // On arm64, the step after a system call can stop before it has done anything.
        if (!interrupted_ && (regs_.reg[CCT_IP] != ip || regs_.reg[CCT_SP] != sp))
            follow(next);
        return true;
    }

    /// Tells the true chain what an instruction has just done.
    void follow(const Upcoming& done)
    {
        const bool is_return = done.flow == Flow::ret;
        if (done.flow == Flow::call) {
            // A retpoline's call is none, and the call of one that is in line takes effect later.
            in_retpoline_ |= done.enters_retpoline;
            if (!done.is_retpoline && !in_retpoline_)
                truth_.called(regs_);
        } else if (is_return && std::exchange(in_retpoline_, false)) {
            truth_.called(regs_);
        } else if (is_return || done.flow == Flow::sigreturn || done.flow == Flow::computed_jump) {
            const bool jumps =
                !is_return || (CCT_HAS_LINK && regs_.reg[CCT_LINK] != regs_.reg[CCT_IP]);
            const bool may_be_tail_call = jumps && truth_.is_other_stack(regs_.reg[CCT_SP]);
            if (is_return)
                truth_.returned_to(regs_.reg[CCT_IP]);
            truth_.transferred(regs_, is_return);
            settle_doubts(may_be_tail_call);
        }
    }

    /// Runs one instruction or, if a signal is pending, enters its handler.
    bool execute()
    {
        int status = emulate(tracee_, thread_, regs_) ? W_STOPCODE(SIGTRAP)
                                                      : resume(PTRACE_SINGLESTEP, thread_);
        if (const int event = status >> 16; event == PTRACE_EVENT_EXEC) {
            ::ptrace(PTRACE_DETACH, thread_, nullptr, nullptr);
            return false;
        } else if (event != 0) {
            follow_child();
            status = resume(PTRACE_SINGLESTEP, thread_);
        }
        interrupted_ = WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP;
        const auto interrupted_ip = interrupted_ ? registers_of(thread_).reg[CCT_IP] : 0;
        if (interrupted_)
            status = resume(PTRACE_SINGLESTEP, thread_, WSTOPSIG(status));
        if (!WIFSTOPPED(status)) {
            if (status != 0)
                throw Error("the program failed with status {:#x}", status);
            return false;
        }
        regs_ = registers_of(thread_);
        if (interrupted_)
            truth_.signalled(regs_, interrupted_ip);
        return true;
    }

    void follow_child()
    {
        unsigned long id = 0;
        ::ptrace(PTRACE_GETEVENTMSG, thread_, nullptr, &id);
        const auto child = static_cast<pid_t>(id);
        wait_for(child);
        const auto sp = registers_of(child).reg[CCT_SP];
        ++steps_.threads;
        ThreadStepper(tracee_, child, sp == regs_.reg[CCT_SP] ? truth_ : TrueChain(tracee_, sp - 8),
                      steps_)
            .run();
    }

    Addresses check(const cct_user_regs& regs)
    {
        const auto walk = tracee_.walk(regs, true);
        const auto uncached = tracee_.walk(regs, false);
        if (walk.sites != uncached.sites || walk.ending != uncached.ending ||
            walk.interpreted != uncached.interpreted)
            throw Error("the cache changes the walk at {}", tracee_.describe(regs.reg[CCT_IP]));

        if (walk.ending == CCTRACE_ENDING_COMPLETE) {
            ++steps_.interpreted[walk.interpreted];
            steps_.flagged += walk.guessed;
            steps_.flagged_further += walk.guessed_further;
        }
        auto truth = truth_.from(regs.reg[CCT_IP]);
        if (truth.size() == 1 && walk.addresses == Addresses{truth[0], truth_.left_root()})
            truth = walk.addresses;
        if (walk.ending == CCTRACE_ENDING_COMPLETE && walk.addresses == truth)
            steps_.guessed += walk.guessed;
        else
            doubts_.push_back({walk, truth});
        return walk.addresses;
    }

    /// Code that is leaving for another chain may show that one, with itself as its leaf.
    void settle_doubts(bool may_be_tail_call)
    {
        for (const auto& [walk, truth] : std::exchange(doubts_, {})) {
            const auto& found = walk.addresses;
            const bool whole = walk.ending == CCTRACE_ENDING_COMPLETE;
            const auto callers = std::span(found).subspan(1);
            const auto destination = truth_.from(regs_.reg[CCT_IP]);
            if (whole && (std::ranges::equal(callers, destination) ||
                          (may_be_tail_call &&
                           std::ranges::equal(callers, std::span(destination).subspan(1))))) {
                ++steps_.ahead;
                steps_.last_ahead = tracee_.describe(walk.sites.front());
                continue;
            }
            const auto [agreed, missed] = std::ranges::mismatch(found, truth);
            const bool leads_ahead =
                CCT_HAS_LINK && std::ranges::mismatch(callers, destination).in1 == callers.end();
            auto& places =
                !whole && (agreed == found.end() || leads_ahead) ? steps_.stopped : steps_.wrong;
            // The last frame that was right holds the rule that was not.
            const auto last = walk.sites.at(agreed - found.begin() - 1);
            if (!places.contains(last))
                places[last] = fmt::format("{} after {} of {} frames, {} right, at {}{}",
                                           name_of(Ending(walk.ending)), found.size(), truth.size(),
                                           agreed - found.begin(), tracee_.describe(last),
                                           missed == truth.end() || &places == &steps_.stopped
                                               ? ""
                                               : "; next is " + tracee_.describe(*missed));
            if (whole && !walk.guessed)
                steps_.silently_wrong[last] = places[last];
        }
    }

    Tracee& tracee_;
    pid_t thread_;
    TrueChain truth_;
    Steps& steps_;
    cct_user_regs regs_{};
    bool interrupted_ = false;
    bool in_retpoline_ = false;
    std::set<std::uint64_t> seen_;
    /// The walks that differed from the truth since the last return or computed jump.
    std::vector<Doubt> doubts_;
};

} // namespace

Steps step_through(const Names& command, Span span, const Names& environment, std::size_t limit)
{
    const Child child(command, environment);
    if (span != Span::whole_run)
        child.run_to_mark();

    Tracee tracee(child.pid);
    const auto regs = registers_of(child.pid);
    const auto first = tracee.walk(regs, false);
    Steps steps;
    steps.limit = limit != 0 ? limit : span == Span::whole_run ? max_steps_of_a_run : max_steps;
    steps.first_ending = name_of(Ending(first.ending));
    for (const auto site : first.sites)
        steps.first_chain.push_back(tracee.name_of(site));
    if (span == Span::first_mark)
        return steps;

    TrueChain truth(tracee, regs.reg[CCT_SP]);
    truth.assume(first.addresses);
    ThreadStepper(tracee, child.pid, truth, steps).run();
    return steps;
}

std::string list_of(const std::map<std::uint64_t, std::string>& places)
{
    std::string text;
    for (const auto& [address, words] : places)
        if (text.size() < 4000)
            text += words + '\n';
    return text;
}

} // namespace cctrace::test
