// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/contents.hpp"

namespace cctrace::format {
namespace {

/// The stand-in at the end of a table.
std::uint32_t stand_in(const Contents& contents, std::size_t table_size)
{
    if (contents.damage.corrupt_chunks == 0)
        throw Malformed("a sample uses an id that the file does not define");
    return table_size - 1;
}

void resolve_thread(const Contents& contents, ThreadId& thread)
{
    if (thread >= contents.threads.size())
        thread = stand_in(contents, contents.threads.size());
}

void resolve_half(const Contents& contents, HalfChain& half)
{
    if (half.ending == Ending::DEFERRED) {
        const bool arrived = half.cookie < contents.results.size();
        const auto [stack, ending] = arrived ? contents.results[half.cookie] : Contents::Result{};
        half = {stack, ending, 0};
    }
    if (half.stack >= contents.stored_stacks ||
        (contents.stack_flags[half.stack] & Contents::lost) != 0)
        half = {empty_stack, Ending::RESULT_LOST, 0};
    else if ((contents.stack_flags[half.stack] & Contents::cut) != 0)
        half.ending = Ending::RESULT_LOST;

    if (contents.amended.empty())
        return;
    half.stack = contents.amended[half.stack];
    const unsigned flags = contents.stack_flags[half.stack];
    half.ending = amended_ending(half.ending, (flags & Contents::refuted) != 0,
                                 (flags & Contents::rooted) != 0);
}

void rename(const Contents::Renamed& renamed, StackId& stack, Nanoseconds time)
{
    if (const StackId* other = find_in(renamed.stacks, renamed.key(stack, time)))
        stack = *other;
}

} // namespace

void Contents::resolve(Sample& sample) const
{
    if (sample.event >= events.size())
        sample.event = stand_in(*this, events.size());
    resolve_thread(*this, sample.thread);
    resolve_half(*this, sample.chain.kernel);
    resolve_half(*this, sample.chain.user);
    if (sample.has_waker) {
        resolve_thread(*this, sample.waker.thread);
        resolve_half(*this, sample.waker.chain.kernel);
        resolve_half(*this, sample.waker.chain.user);
    }
    if (renamed.stacks.empty())
        return;
    rename(renamed, sample.chain.user.stack, sample.time);
    if (sample.has_waker)
        rename(renamed, sample.waker.chain.user.stack, sample.woken());
}

} // namespace cctrace::format
