// SPDX-License-Identifier: GPL-2.0-only
//
// Usage: build/benchmarks/report [FOLDER]
//
// Runs build/cctrace on made-up recordings of growing size, and prints its CPU time and its peak
// memory. With FOLDER, the recordings are left there.
#include "base/error.hpp"
#include "base/text.hpp"
#include "recording/writer.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <random>

namespace cctrace {
namespace {

constexpr unsigned user_functions = 20'000;
constexpr unsigned kernel_functions = 2'000;
constexpr unsigned sites = 4; // addresses in each function
constexpr unsigned threads = 64;

struct Size {
    std::uint64_t samples;
    std::size_t stacks;
};

/// Stacks of 20 to 60 frames. Each is an earlier one with up to 8 new frames at its leaf.
std::vector<StackId> make_stacks(Writer& writer, std::size_t count, LocationId first,
                                 unsigned locations, std::mt19937& random)
{
    std::vector<std::vector<LocationId>> frames{{first}};
    std::vector<StackId> stacks;
    while (stacks.size() < count) {
        std::vector<LocationId> stack = frames[random() % frames.size()];
        const std::size_t kept = std::min<std::size_t>(stack.size(), 19 + random() % 34);
        stack.erase(stack.begin(), stack.end() - static_cast<std::ptrdiff_t>(kept));
        for (std::size_t fresh = 1 + random() % 8; fresh != 0 || stack.size() < 20;) {
            stack.insert(stack.begin(), static_cast<LocationId>(first + random() % locations));
            fresh -= fresh != 0 ? 1 : 0;
        }
        stacks.push_back(writer.intern_stack(stack));
        frames.push_back(std::move(stack));
    }
    return stacks;
}

void add_functions(Writer& writer, const File& file, unsigned count)
{
    const FileId id = writer.add_file(file);
    for (std::uint64_t function = 0; function < count; ++function) {
        const std::string name = file.kind == FileKind::kernel
                                     ? fmt::format("sys_{}", function)
                                     : fmt::format("_ZN3app4PartILi{}EE3runEPKcm", function);
        for (unsigned site = 0; site < sites; ++site)
            writer.name(writer.add_location({id, function * 256 + site * 16}),
                        {name, function * 256, {}});
    }
}

/// A stack stays with a few threads, a quarter of the stacks end in the kernel, and every stack is
/// as likely as any other, which is the worst for the caches.
void record(const std::string& path, const Size& size)
{
    Writer writer(UniqueFd(::creat(path.c_str(), 0644)), {"benchmark", "", "", "", 0, 1024});
    writer.add_event({"cpu-clock", EventKind::timer, {}});
    for (unsigned thread = 0; thread < threads; ++thread)
        writer.add_thread({1000, 1000 + thread, "worker"});
    add_functions(writer, {FileKind::elf, "/usr/bin/app", {}, {}}, user_functions);
    add_functions(writer, {FileKind::kernel, "[kernel.kallsyms]", {}, {}}, kernel_functions);

    std::mt19937 random(1);
    const auto user = make_stacks(writer, size.stacks, 0, user_functions * sites, random);
    const auto kernel =
        make_stacks(writer, 1000, user_functions * sites, kernel_functions * sites, random);
    Sample sample;
    sample.period = 1'000'000;
    for (std::uint64_t index = 0; index < size.samples; ++index) {
        const std::size_t stack = index < user.size() ? index : random() % user.size();
        sample.time += sample.period / threads;
        sample.thread = static_cast<ThreadId>((stack + random() % 2) % threads);
        sample.chain = {.kernel = {}, .user = {user[stack], Ending::COMPLETE}};
        if (stack % 4 == 0)
            sample.chain.kernel = {kernel[stack / 4 % kernel.size()], Ending::COMPLETE};
        writer.add_sample(sample);
    }
    writer.set_progress({1, sample.time, {}});
    writer.finish();
}

/// In a process of its own, so that its peak memory is its own too.
rusage in_child(const std::function<void()>& work)
{
    std::fflush(stdout);
    const pid_t child = ::fork();
    if (child == 0) {
        work();
        ::_exit(0);
    }
    int status = 0;
    rusage usage{};
    if (child < 0 || ::wait4(child, &status, 0, &usage) != child || status != 0)
        throw Error("a step failed; run this from the top folder, after 'make client'");
    return usage;
}

void measure(const std::string& path, const Size& size, const char* view)
{
    const rusage usage = in_child([&] {
        ::dup2(::open("/dev/null", O_WRONLY), STDOUT_FILENO);
        ::execl("build/cctrace", "cctrace", "report", "-i", path.c_str(), view, nullptr);
        ::_exit(1);
    });
    const auto seconds = [](const timeval& time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    fmt::print("{:>11}{:>11}{:>11}{:>8.2f} s{:>7} MB  report {}\n", format_count(size.samples),
               format_count(size.stacks), format_size(std::filesystem::file_size(path)),
               seconds(usage.ru_utime) + seconds(usage.ru_stime),
               usage.ru_maxrss * 1024 / 1'000'000, view == nullptr ? "" : view);
}

void run(const std::filesystem::path& folder, bool keep)
{
    fmt::print("{:>11}{:>11}{:>11}{:>10}{:>10}\n", "Samples", "Stacks", "File", "CPU", "Memory");
    for (const Size size : {Size{1'000'000, 10'000}, Size{1'000'000, 100'000},
                            Size{10'000'000, 100'000}, Size{10'000'000, 1'000'000}}) {
        const std::string path = folder / fmt::format("{}-{}.data", size.samples, size.stacks);
        in_child([&] { record(path, size); });
        measure(path, size, nullptr);
        measure(path, size, "--bottom-up");
        if (!keep)
            std::filesystem::remove(path);
    }
}

} // namespace
} // namespace cctrace

int main(int argc, char** argv)
{
    try {
        cctrace::run(argc > 1 ? argv[1] : "build", argc > 1);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
