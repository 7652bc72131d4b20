// SPDX-License-Identifier: GPL-2.0-only
// Usage: writer syscall|timer SAMPLES
//
// What one sample costs in the recording's writer, compression included. It prints time and bytes.
// For instructions, run it under `valgrind --tool=callgrind` with two counts, and take the slope.
//
// syscall: one interned stack of 33 frames and a record of 12 bytes, a few microseconds apart.
// timer:   one of 4,096 interned stacks at random, on one of two threads, a millisecond apart.

#include "recording/writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <chrono>

namespace cctrace {
namespace {

std::vector<StackId> make_stacks(Writer& writer, std::size_t count)
{
    std::vector<LocationId> frames(33);
    for (LocationId& frame : frames)
        frame = writer.add_location({});
    std::vector<StackId> stacks;
    while (stacks.size() < count) {
        frames.front() = writer.add_location({0, stacks.size()});
        stacks.push_back(writer.intern_stack(frames));
    }
    return stacks;
}

void run(bool timer, std::uint64_t count)
{
    Writer writer(UniqueFd(::open("/dev/null", O_WRONLY | O_CLOEXEC)), {});
    writer.add_event({"event", timer ? EventKind::timer : EventKind::tracepoint, {}});
    writer.add_file({});
    writer.add_thread({});
    writer.add_thread({});
    const std::vector<StackId> stacks = make_stacks(writer, timer ? 4096 : 1);
    const std::array<std::byte, 12> record{std::byte{0x6f}, std::byte{1}};

    Sample sample;
    sample.period = timer ? 1'000'000 : 1;
    sample.chain.user = {stacks.front(), Ending::COMPLETE};
    if (!timer)
        sample.fields = record;

    const auto start = std::chrono::steady_clock::now();
    std::uint64_t noise = 1;
    for (std::uint64_t index = 0; index < count; ++index) {
        noise = noise * 6364136223846793005 + 1;
        sample.time += (timer ? 1'000'000 : 3'000) + (noise >> 54);
        if (timer) {
            sample.thread = sample.cpu = noise >> 40 & 1;
            sample.chain.user.stack = stacks[noise >> 41 & 4095];
        }
        writer.add_sample(sample);
    }
    writer.finish();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    fmt::print("{:.1f} ns and {:.2f} bytes a sample\n", time.count() / double(count),
               double(writer.size()) / double(count));
}

} // namespace
} // namespace cctrace

int main(int argc, char** argv)
{
    if (argc != 3) {
        fmt::print(stderr, "Usage: writer syscall|timer SAMPLES\n");
        return 1;
    }
    cctrace::run(std::string_view(argv[1]) == "timer", std::stoull(argv[2]));
}
