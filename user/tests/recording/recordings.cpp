// SPDX-License-Identifier: GPL-2.0-only
#include "tests/recording/recordings.hpp"

#include "base/error.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <iterator>
#include <random>

namespace cctrace::test {
namespace {

std::string details_of(const Sample& sample, std::string_view waker)
{
    const std::string_view fields(reinterpret_cast<const char*>(sample.fields.data()),
                                  sample.fields.size());
    return fmt::format("{} {} {} {} {} {} {} {}", sample.cpu, sample.period, int(sample.state),
                       sample.runnable, sample.has_waker, sample.waker.interrupt, waker, fields);
}

PlainHalf plain(const Recording& recording, const HalfChain& half)
{
    PlainHalf result{{}, half.ending};
    for (const LocationId id : recording.frames(half.stack)) {
        const Location& location = recording.locations()[id];
        result.frames.push_back(fmt::format("{:x}{}", location.address, location.guessed));
    }
    return result;
}

class Generator {
public:
    Generator(unsigned seed, Writer& writer) : random_(seed), writer_(writer)
    {
        writer.add_event({"cpu-clock", EventKind::timer, {}});
        writer.add_event({"a:b", EventKind::tracepoint, {}});
        writer.add_event({"off-cpu", EventKind::off_cpu, {}});
        writer.add_file({FileKind::elf, "/bin/app", {}, {}});
    }

    PlainSample add_sample()
    {
        Sample sample;
        PlainSample expected;
        sample.event = below(3);
        expected.event = std::array{"cpu-clock", "a:b", "off-cpu"}[sample.event];
        sample.thread = thread();
        expected.comm = std::to_string(sample.thread);
        sample.cpu = below(300);
        // Out of order, and at times by the whole range.
        expected.time = sample.time = (number() << 20) + ++serial_;
        sample.period = number();
        sample.chain.kernel = half(expected.kernel);
        sample.chain.user = user_half(expected.user);

        std::vector<std::byte> fields(sample.event == 1 ? below(40) : 0);
        for (std::byte& byte : fields)
            byte = std::byte(below(256));
        sample.fields = fields;

        std::string waker;
        if (sample.event == 2) {
            sample.state = WaitState(below(3));
            sample.runnable = number();
            sample.has_waker = below(2) == 0;
        }
        if (sample.has_waker) {
            sample.waker = {thread(), below(2) == 0, {{}, user_half(expected.waker)}};
            waker = std::to_string(sample.waker.thread);
        }
        expected.details = details_of(sample, waker);
        writer_.add_sample(sample);
        if (below(4) == 0)
            deliver_results();
        return expected;
    }

    void deliver_results()
    {
        for (const auto& [cookie, result] : std::exchange(late_, {}))
            writer_.resolve(cookie, result);
    }

private:
    std::uint32_t below(std::size_t limit) { return random_() % limit; }
    std::uint64_t number() { return random_() >> below(64); }

    ThreadId thread()
    {
        if (threads_ != 0 && below(10) != 0)
            return below(threads_);
        ++threads_;
        return writer_.add_thread({1, threads_, std::to_string(threads_ - 1)});
    }

    /// The first few are the likeliest, so that stacks share their outer frames.
    LocationId location()
    {
        if (!locations_.empty() && below(20) != 0)
            return below(below(4) == 0 ? locations_.size() : std::min(3UL, locations_.size()));
        const Location& added = locations_.emplace_back(Location{0, number(), false, !below(9)});
        const LocationId id = writer_.add_location(added);
        writer_.name(id, {fmt::format("f{:x}", added.address), added.address, {}});
        return id;
    }

    HalfChain half(PlainHalf& expected)
    {
        std::vector<LocationId> frames(below(7));
        for (LocationId& id : frames) {
            id = location();
            expected.frames.push_back(
                fmt::format("{:x}{}", locations_[id].address, locations_[id].guessed));
        }
        expected.ending = frames.empty() ? Ending::NONE : Ending::COMPLETE;
        if (below(5) == 0)
            expected.ending = Ending(3 + below(CCTRACE_NR_ENDINGS - 3));
        return {writer_.intern_stack(frames), expected.ending};
    }

    /// Its result comes at once, before the sample, after it or never.
    HalfChain user_half(PlainHalf& expected)
    {
        const HalfChain result = half(expected);
        const std::uint32_t way = below(6);
        if (way > 2)
            return result;
        ++cookie_;
        if (way == 0)
            writer_.resolve(cookie_, result);
        else if (way == 1)
            late_.emplace_back(cookie_, result);
        else
            expected = {{}, Ending::RESULT_LOST};
        return {empty_stack, Ending::DEFERRED, cookie_};
    }

    std::mt19937_64 random_;
    Writer& writer_;
    std::vector<Location> locations_;
    std::vector<std::pair<std::uint64_t, HalfChain>> late_;
    std::uint32_t threads_ = 0;
    std::uint64_t cookie_ = 0;
    std::uint64_t serial_ = 0;
};

} // namespace

MemoryFile::MemoryFile(std::string_view bytes) : fd_(::memfd_create("recording", MFD_CLOEXEC))
{
    if (!fd_ || ::write(fd_.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
        throw Error("cannot make a file in memory: {}", error_text());
}

UniqueFd MemoryFile::open() const
{
    return UniqueFd(::open(path().c_str(), O_RDWR | O_CLOEXEC));
}

std::string MemoryFile::path() const
{
    return fmt::format("/proc/self/fd/{}", fd_.get());
}

std::string MemoryFile::bytes() const
{
    std::ifstream file(path());
    return {std::istreambuf_iterator<char>(file), {}};
}

Recording read(std::string_view bytes)
{
    return {MemoryFile(bytes).open(), "test.data"};
}

PlainSample plain(const Recording& recording, const Sample& sample)
{
    const auto threads = recording.threads();
    return {sample.time,
            recording.events()[sample.event].name,
            threads[sample.thread].comm,
            details_of(sample, sample.has_waker ? threads[sample.waker.thread].comm : ""),
            plain(recording, sample.chain.kernel),
            plain(recording, sample.chain.user),
            plain(recording, sample.waker.chain.user)};
}

std::vector<PlainSample> plain_samples(const Recording& recording)
{
    std::vector<PlainSample> samples;
    recording.for_each_sample([&](const Sample& one) { samples.push_back(plain(recording, one)); });
    return samples;
}

RandomRecording::RandomRecording(unsigned seed, std::size_t count, std::size_t batch)
{
    const MemoryFile file;
    Writer writer(file.open(), {});
    Generator generator(seed, writer);
    while (samples.size() < count) {
        samples.push_back(generator.add_sample());
        if (samples.size() % batch == 0) {
            generator.deliver_results();
            writer.flush();
            flushes.push_back(writer.size());
        }
    }
    generator.deliver_results();
    writer.finish();
    summary = writer.summary();
    bytes = file.bytes();
}

} // namespace cctrace::test
