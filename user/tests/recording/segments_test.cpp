// SPDX-License-Identifier: GPL-2.0-only
#include "recording/merge.hpp"
#include "recording/segmenter.hpp"
#include "tests/support/catch.hpp"

#include <deque>

using namespace cctrace;

namespace {

/// A sample's time, its period, and its user frames from the innermost on.
using Seen = std::vector<std::tuple<Nanoseconds, std::uint64_t, std::string>>;

Seen samples_of(const Recording& recording)
{
    Seen seen;
    recording.for_each_sample_by_time([&](const Sample& sample) {
        std::string frames;
        for (const LocationId frame : recording.frames(sample.chain.user.stack))
            frames += recording.name(frame).symbol;
        seen.emplace_back(sample.time, sample.period, frames);
    });
    return seen;
}

class Series : Segmenter::Listener {
    std::deque<std::string> files_;

public:
    Series() { segmenter.set_progress({1, 1, {}}); }

    /// Each letter is a new location, and its name.
    Sample sample(EventId event, Nanoseconds time, std::uint64_t period, std::string_view letters)
    {
        const FileId file = segmenter.add_file({FileKind::elf, "/bin/app", "", ""});
        std::vector<LocationId> frames;
        for (const char letter : letters) {
            frames.push_back(segmenter.add_location({file, std::uint64_t(letter)}));
            segmenter.name(frames.back(), {{letter}, 0, {}});
        }
        Sample sample;
        sample.event = event;
        sample.thread = segmenter.add_thread({7, 7, "app"});
        sample.time = time;
        sample.period = period;
        sample.chain.user = {segmenter.intern_stack(frames), Ending::COMPLETE};
        return sample;
    }

    void finish(Nanoseconds end)
    {
        segmenter.set_progress({1, end, {}});
        segmenter.finish();
    }

    [[nodiscard]] Recording open(std::size_t index) const
    {
        return Recording::of_bytes(files_.at(index), "segment");
    }

    [[nodiscard]] Recording merged(std::initializer_list<std::size_t> indices) const
    {
        std::vector<Part> parts;
        for (const std::size_t index : indices)
            parts.push_back({open(index).header(), time_range_of(open(index)),
                             [this, index] { return open(index); }});
        std::string bytes;
        Writer writer(appender(bytes), parts.front().header);
        merge(parts, writer);
        writer.finish();
        return Recording::of_bytes(bytes, "merged");
    }

    Segmenter segmenter{{}, *this};
    const EventId tick = segmenter.add_event({"cpu-clock", EventKind::timer, ""});
    const EventId wait = segmenter.add_event({"off-cpu", EventKind::off_cpu, ""});

private:
    static WriteBytes appender(std::string& file)
    {
        return [&file](std::span<const std::byte> bytes) {
            file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
            return Written{bytes.size(), 0};
        };
    }

    WriteBytes open_segment(Header& header) override
    {
        header.series = "one run";
        return appender(files_.emplace_back());
    }
    void notice(const Thread&) override {}
    void notice(const Sample&, const Event&) override {}
};

} // namespace

TEST_CASE("a sample goes to the segment of its time, whenever it comes")
{
    Series series;
    const Sample late = series.sample(series.tick, 99, 1, "ab");
    REQUIRE(series.segmenter.cut({1, 100, {}}) == 100);
    series.segmenter.add_sample(series.sample(series.tick, 100, 1, "cb"));
    series.segmenter.add_sample(late);
    series.segmenter.close_previous();
    series.finish(200);

    CHECK(samples_of(series.open(0)) == Seen{{99, 1, "ab"}});
    CHECK(samples_of(series.open(1)) == Seen{{100, 1, "cb"}});
    CHECK(series.open(1).locations().size() == 2);
    CHECK(series.merged({0, 1}).locations().size() == 3);
    CHECK(samples_of(series.merged({0, 0, 1})) == Seen{{99, 1, "ab"}, {100, 1, "cb"}});
}

TEST_CASE("a wait is split at a cut, and joined in reading")
{
    Series series;
    series.segmenter.cut({1, 100, {}});
    Sample wait = series.sample(series.wait, 40, 100, "wm");
    wait.runnable = 50;
    series.segmenter.add_sample(wait);
    series.segmenter.close_previous();
    series.finish(200);

    CHECK(samples_of(series.open(0)) == Seen{{40, 60, "wm"}});
    CHECK(samples_of(series.open(1)) == Seen{{100, 40, "wm"}});
    const Recording whole = series.merged({0, 1});
    CHECK(samples_of(whole) == Seen{{40, 100, "wm"}});
    whole.for_each_sample([](const Sample& sample) { CHECK(sample.runnable == 50); });
}

TEST_CASE("a deferred walk's result reaches both segments")
{
    Series series;
    Sample sample = series.sample(series.tick, 50, 1, "ab");
    const HalfChain result = std::exchange(sample.chain.user, {empty_stack, Ending::DEFERRED, 9});
    series.segmenter.add_sample(sample);
    sample.time = series.segmenter.cut({1, 100, {}});
    series.segmenter.add_sample(sample);
    series.segmenter.resolve(9, result);
    series.segmenter.close_previous();
    series.finish(200);

    CHECK(samples_of(series.open(0)) == Seen{{50, 1, "ab"}});
    CHECK(samples_of(series.open(1)) == Seen{{100, 1, "ab"}});
}

TEST_CASE("only what is marked outlasts forgetting")
{
    Series series;
    Sample kept = series.sample(series.tick, 0, 1, "km");
    const std::size_t needed = series.segmenter.known();
    for (Nanoseconds end = 100; end <= 1000; end += 100) {
        series.segmenter.add_sample(series.sample(series.tick, end - 1, 1, "xyz"));
        series.segmenter.cut({1, end, {}});
        series.segmenter.close_previous();
        const Forgotten forgotten = series.segmenter.forget([&](Keeper& keeper) {
            keeper.keep(kept.chain);
            keeper.keep_thread(kept.thread);
        });
        CHECK(forgotten.locations.size() == 3);
        CHECK(series.segmenter.known() == needed);
    }
    kept.time = 1050;
    series.segmenter.add_sample(kept);
    series.finish(1100);
    CHECK(samples_of(series.open(10)) == Seen{{1050, 1, "km"}});
}
