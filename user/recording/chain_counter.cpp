// SPDX-License-Identifier: GPL-2.0-only
#include "recording/chain_counter.hpp"

#include "base/error.hpp"
#include "recording/format/format.hpp"

namespace cctrace {

void ChainCounter::add_stack(StackId id)
{
    const auto [location, callers] = tree_[id];
    stacks_.push_back({callers == empty_stack ? location : stacks_[callers].outermost,
                       locations_.at(location).guessed || stacks_[callers].guessed});
    // One rule is enough to say why a file needs guesses.
    if (callers != empty_stack && locations_[tree_[callers].location].guessed &&
        guessed_in_.insert(locations_[location].file).second)
        add_stopping_point(location);
}

ChainCounter::Walk& ChainCounter::walk(std::uint64_t cookie)
{
    if (cookie > format::max_cookie)
        throw Error("the recording has reached its limit of deferred walks; record for less time");
    if (cookie >= walks_.size())
        walks_.resize(cookie + 1);
    return walks_[cookie];
}

void ChainCounter::count_unusual(const HalfChain& user, Quality kernel)
{
    if (user.ending == Ending::DEFERRED) {
        ++walk(user.cookie).samples.at(static_cast<std::size_t>(kernel));
        return;
    }
    ++unusual_[std::uint64_t{user.stack} << 16 | static_cast<unsigned>(user.ending) << 8 |
               static_cast<unsigned>(kernel)];
    note_stop(user);
}

bool ChainCounter::resolve(std::uint64_t cookie, const HalfChain& result)
{
    Walk& deferred = walk(cookie);
    if (deferred.ending != Ending::DEFERRED || result.ending == Ending::DEFERRED)
        return false;
    deferred.stack = result.stack;
    deferred.ending = result.ending;
    note_stop(result);
    return true;
}

void ChainCounter::judge(LocationId location, CodeVerdict verdict)
{
    CodeVerdict& known = locations_.at(location).verdict;
    known = combined(known, verdict);
    if (verdict == CodeVerdict::false_return)
        unsearched_ = empty_stack + 1;
}

void ChainCounter::note_stop(const HalfChain& user)
{
    if (!is_whole(user.ending) && user.stack != empty_stack)
        add_stopping_point(stacks_[user.stack].outermost);
}

void ChainCounter::add_stopping_point(LocationId location)
{
    if (!std::exchange(locations_[location].stopping_point, true))
        stopping_points_.push_back(location);
}

bool ChainCounter::has_false_caller(StackId id) const
{
    const StackId callers = tree_[id].callers;
    return callers != empty_stack &&
           locations_[tree_[callers].location].verdict == CodeVerdict::false_return;
}

std::vector<LocationId> ChainCounter::take_stopping_points()
{
    for (; unsearched_ && *unsearched_ < tree_.size(); ++*unsearched_) {
        if (has_false_caller(*unsearched_))
            add_stopping_point(tree_[*unsearched_].location);
    }
    return std::exchange(stopping_points_, {});
}

Summary ChainCounter::summary() const
{
    std::vector<bool> refuted(tree_.size());
    for (StackId id = empty_stack + 1; unsearched_ && id < tree_.size(); ++id)
        refuted[id] = refuted[tree_[id].callers] || has_false_caller(id);

    Summary summary;
    summary.kernel_endings = kernel_endings_;
    const auto add = [&](StackId id, Ending ending, Quality kernel, std::uint64_t samples) {
        const bool rooted = id != empty_stack &&
                            locations_[stacks_[id].outermost].verdict == CodeVerdict::true_rule;
        ending = amended_ending(ending, refuted[id], rooted);
        const Quality quality = std::max(kernel, quality_of(ending, stacks_[id].guessed));
        summary.user_endings.at(static_cast<std::size_t>(ending)) += samples;
        summary.by_quality.at(static_cast<std::size_t>(quality)) += samples;
        if (is_gone({id, ending}) && kernel != Quality::incomplete)
            summary.exited += samples;
    };
    for (StackId id = empty_stack; id < tree_.size(); ++id)
        add(id, Ending::COMPLETE, Quality::complete, stacks_[id].whole);
    for (const auto& [key, samples] : unusual_)
        add(key >> 16, static_cast<Ending>(key >> 8), static_cast<Quality>(key), samples);
    for (const auto& [stack, ending, samples] : walks_) {
        for (std::size_t kernel = 0; kernel < samples.size(); ++kernel)
            add(stack, ending == Ending::DEFERRED ? Ending::RESULT_LOST : ending,
                static_cast<Quality>(kernel), samples.at(kernel));
    }
    return summary;
}

} // namespace cctrace
