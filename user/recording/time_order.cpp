// SPDX-License-Identifier: GPL-2.0-only
#include "recording/time_order.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cctrace {
namespace {

/// A sample's place in the order. No two are equal.
struct Rank {
    Nanoseconds time = 0;
    std::uint32_t chunk = 0;
    std::uint32_t index = 0;

    auto operator<=>(const Rank&) const = default;
};

constexpr Rank never{~Nanoseconds{0}, ~0U, ~0U};

struct Held {
    Rank rank;
    Sample sample;
    std::vector<std::byte> fields;

    [[nodiscard]] std::size_t cost() const { return sizeof(Held) + fields.size(); }
};

class Sorter {
public:
    Sorter(std::size_t chunks, const ChunkSource& source, std::size_t memory)
        : source_(source), memory_(memory), earliest_(chunks), order_(chunks)
    {
        std::iota(order_.begin(), order_.end(), 0);
    }

    /// Returns whether any samples are left.
    bool round(const SampleVisitor& visit)
    {
        horizon_ = never;
        std::ranges::stable_sort(order_, {}, [&](std::uint32_t chunk) { return earliest_[chunk]; });
        for (const std::uint32_t chunk : order_) {
            if (earliest_[chunk] >= horizon_)
                break;
            gather(chunk);
        }
        if (!std::ranges::is_sorted(held_, {}, &Held::rank))
            std::ranges::sort(held_, {}, &Held::rank);
        for (Held& held : held_) {
            held.sample.fields = held.fields;
            visit(held.sample);
        }
        held_.clear();
        used_ = 0;
        return horizon_ != never;
    }

private:
    void gather(std::uint32_t chunk)
    {
        const Rank first = std::exchange(earliest_[chunk], never);
        std::uint32_t index = 0;
        source_(chunk, [&](const Sample& sample) {
            const Rank rank{sample.time, chunk, index++};
            if (rank >= horizon_)
                put_off(rank);
            else if (rank >= first)
                hold(rank, sample);
        });
    }

    void put_off(const Rank& rank)
    {
        earliest_[rank.chunk] = std::min(earliest_[rank.chunk], rank);
    }

    void hold(const Rank& rank, const Sample& sample)
    {
        held_.push_back({rank, sample, {sample.fields.begin(), sample.fields.end()}});
        used_ += held_.back().cost();
        if (used_ > memory_ && held_.size() > 1)
            drop_later_half();
    }

    void drop_later_half()
    {
        const auto middle = held_.begin() + std::ssize(held_) / 2;
        std::ranges::nth_element(held_, middle, {}, &Held::rank);
        horizon_ = middle->rank;
        for (const Held& held : std::span(middle, held_.end())) {
            put_off(held.rank);
            used_ -= held.cost();
        }
        held_.erase(middle, held_.end());
    }

    const ChunkSource& source_;
    std::size_t memory_;
    std::vector<Rank> earliest_; ///< by chunk: its samples before this are held or visited
    std::vector<std::uint32_t> order_;
    std::vector<Held> held_;
    std::size_t used_ = 0;
    Rank horizon_; ///< this round takes what comes before it
};

} // namespace

void visit_by_time(std::size_t chunks, const ChunkSource& source, std::size_t memory,
                   const SampleVisitor& visit)
{
    Sorter sorter(chunks, source, memory);
    while (sorter.round(visit)) {
    }
}

} // namespace cctrace
