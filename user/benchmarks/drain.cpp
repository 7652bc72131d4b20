// SPDX-License-Identifier: GPL-2.0-only
//
// Usage: drain [SAMPLES [STACKS]]
//
// What the drain thread spends on a sample of 30 user frames, from the ring to the compressed file.
// For instructions, run it under `valgrind --tool=callgrind
// --toggle-collect='*Transcriber::pass*'`.

#include "recording/writer.hpp"
#include "tests/live/fake_ring.hpp"
#include "transcribe/transcriber.hpp"

#include <fmt/core.h>

#include <fcntl.h>

#include <chrono>
#include <random>

using namespace cctrace;

int main(int argc, char** argv)
{
    constexpr std::size_t depth = 30;
    constexpr std::size_t samples_a_pass = 1000;
    const std::size_t samples = argc > 1 ? std::stoul(argv[1]) : 2'000'000;
    const std::size_t stacks = argc > 2 ? std::stoul(argv[2]) : 1;

    Writer writer(UniqueFd(::open("/dev/null", O_WRONLY)), {});
    const EventId event = writer.add_event({"bench:event", EventKind::tracepoint, {}});
    Transcriber transcriber(writer, {.samples = {event}}, [](std::uint32_t) { return CodeFile(); });
    FakeRing ring(CCTRACE_DEFAULT_RING_BYTES);
    Ring reader = ring.reader();

    const std::string fields(12, 'x');
    cctrace_sample sample{};
    sample.thread = {100, 100, "bench"};
    sample.kernel_ending = CCTRACE_ENDING_NONE;
    sample.nr_user = depth;
    sample.raw_size = fields.size();

    std::minstd_rand random;
    std::vector<std::uint64_t> frames(depth);
    std::chrono::duration<double, std::nano> spent{};
    for (std::size_t done = 1; done <= samples; ++done) {
        // The bits of the stack's number choose between two call sites at each depth.
        const std::size_t stack = random() % stacks;
        for (std::size_t level = 0; level < depth; ++level)
            frames[level] = user_frame(2, 0x1000 + 64 * level + 8 * (stack >> level & 1));
        sample.time += 2000 + random() % 200;
        ring.write(CCTRACE_RECORD_SAMPLE, sample, frames, fields);
        if (done % samples_a_pass == 0 || done == samples) {
            const auto start = std::chrono::steady_clock::now();
            transcriber.pass({&reader, 1});
            spent += std::chrono::steady_clock::now() - start;
        }
    }
    writer.finish();
    fmt::print("{} samples of {} stacks: {:.1f} ns and {:.1f} bytes each\n", samples, stacks,
               spent.count() / double(samples), double(writer.size()) / double(samples));
}
