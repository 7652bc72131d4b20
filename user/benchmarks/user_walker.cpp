// SPDX-License-Identifier: GPL-2.0-only
// The user walker beside libunwind's unw_backtrace(), on this program's own stack. A frame's cost
// is the difference between a deep and a shallow walk; instructions are counted by single steps.
#include "unwind/table_compiler.hpp"
#include "unwind/walk.h"

#define UNW_LOCAL_ONLY
#include <fcntl.h>
#include <fmt/core.h>
#include <libunwind.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

using namespace cctrace;

namespace {

constexpr unsigned extra_frames = 30;
constexpr unsigned max_frames = 64;

/// This process's code, with all of its pieces compiled.
class OwnCode : public cct_code {
public:
    OwnCode() : cct_code{1, find_place, nullptr, nullptr} { ::dl_iterate_phdr(add_file, this); }

private:
    struct Segment {
        std::uint64_t start, end, offset;
        std::vector<std::vector<std::byte>> pieces;
    };

    static int add_file(dl_phdr_info* file, std::size_t, void* self)
    {
        const char* path = *file->dlpi_name ? file->dlpi_name : "/proc/self/exe";
        TableCompiler compiler(UniqueFd(::open(path, O_RDONLY)));
        for (const auto* header = file->dlpi_phdr; header != file->dlpi_phdr + file->dlpi_phnum;
             ++header) {
            if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
                continue;
            const auto start = file->dlpi_addr + header->p_vaddr;
            Segment segment{start, start + header->p_filesz, header->p_offset, {}};
            while (segment.pieces.size() << CCTRACE_PIECE_SHIFT <
                   header->p_offset + header->p_filesz)
                segment.pieces.push_back(compiler.compile(segment.pieces.size()));
            static_cast<OwnCode*>(self)->segments_.push_back(std::move(segment));
        }
        return 0;
    }

    static void find_place(cct_code* code, __u64 address, cct_place* place)
    {
        *place = {};
        for (const auto& segment : static_cast<OwnCode*>(code)->segments_) {
            if (address < segment.start || address >= segment.end)
                continue;
            place->kind = CCT_CODE_TABLE;
            place->frame = address - segment.start + segment.offset;
            place->piece = reinterpret_cast<const cctrace_piece*>(
                segment.pieces[place->frame >> CCTRACE_PIECE_SHIFT].data());
            return;
        }
    }

    std::vector<Segment> segments_;
};

OwnCode own_code;
cct_rule_cache cache;
cct_chain_memory memory;
volatile std::sig_atomic_t steps;

/// Each returns the number of frames, or zero if it did not reach the root.
using Walker = unsigned (*)();

template <bool Remembered, bool Cold>
[[gnu::noinline]] unsigned walk_with_cctrace()
{
    cct_user_regs regs;
    regs.after_syscall = false;
    asm volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                 : "=a"(regs.reg[CCT_IP]), "=m"(regs.reg[CCT_SP]), "=m"(regs.reg[CCT_FP]));
    std::array<__u64, max_frames> frames;
    cct_stack stack{0, CCT_USER_END, 0, nullptr};
    own_code.tag += Cold;
    cct_user_walk walk{};
    walk.stack = &stack;
    walk.code = &own_code;
    walk.cache = &cache;
    walk.memory = Remembered ? &memory : nullptr;
    walk.frames = frames.data();
    walk.max_frames = max_frames;
    return cct_walk_user(&walk, &regs) == CCTRACE_ENDING_COMPLETE ? walk.nr_frames : 0;
}

[[gnu::noinline]] unsigned walk_with_libunwind()
{
    std::array<void*, max_frames> frames;
    return unw_backtrace(frames.data(), frames.size());
}

struct Cost {
    double nanoseconds;
    double instructions;
    unsigned frames;
};

[[gnu::noinline]] void toggle_flags(std::uint64_t flags)
{
    asm volatile("pushfq; xor %0, (%%rsp); popfq" : : "r"(flags) : "cc", "memory");
}

/// Returns the number of frames, and leaves that of instructions in `steps` if `flags` traps.
[[gnu::noinline]] unsigned walk_under(std::uint64_t flags, Walker walker)
{
    steps = 0;
    toggle_flags(flags);
    const auto frames = walker();
    toggle_flags(flags);
    return frames;
}

[[gnu::noinline]] Cost measure(Walker walker)
{
    using Clock = std::chrono::steady_clock;
    constexpr int batches = 200;
    constexpr int walks = 200;
    auto best = Clock::duration::max();
    for (int batch = 0; batch < batches; ++batch) {
        const auto start = Clock::now();
        for (int i = 0; i < walks; ++i)
            walker();
        best = std::min(best, Clock::now() - start);
    }

    // One call, made again and again: all but the last teach the caches its address.
    constexpr std::uint64_t trap_flag = 0x100;
    unsigned frames = 0;
    volatile int left = 10;
    while (left >= 0) {
        frames = walk_under(left == 0 ? trap_flag : 0, walker);
        left = left - 1;
    }
    return {std::chrono::duration<double, std::nano>(best).count() / walks, double(steps), frames};
}

/// A different function at each level.
template <unsigned Depth>
[[gnu::noinline]] Cost descend(Walker walker)
{
    Cost cost;
    if constexpr (Depth == 0)
        cost = measure(walker);
    else
        cost = descend<Depth - 1>(walker);
    asm volatile("" : : "r"(&cost) : "memory");
    return cost;
}

bool report(const char* name, Walker walker)
{
    const auto shallow = descend<0>(walker);
    const auto deep = descend<extra_frames>(walker);
    fmt::print("{:26} {:8.1f} {:12.1f} {:10} {:8.0f} {:12.0f}\n", name,
               (deep.nanoseconds - shallow.nanoseconds) / extra_frames,
               (deep.instructions - shallow.instructions) / extra_frames, deep.frames,
               deep.nanoseconds, deep.instructions);
    return deep.frames == shallow.frames + extra_frames;
}

} // namespace

int main()
{
    std::signal(SIGTRAP, [](int) { steps = steps + 1; });
    fmt::print("{:26} {:>21} {:>32}\n", "", "one more frame", "the whole walk");
    fmt::print("{:26} {:>8} {:>12} {:>10} {:>8} {:>12}\n", "", "ns", "instructions", "frames", "ns",
               "instructions");
    const bool whole = report("cctrace, chain remembered", walk_with_cctrace<true, false>) &&
                       report("cctrace, rules cached", walk_with_cctrace<false, false>) &&
                       report("cctrace, every frame new", walk_with_cctrace<true, true>) &&
                       report("libunwind, cached", walk_with_libunwind);
    if (!whole)
        fmt::print(stderr, "That walk did not find every frame\n");
    return whole ? 0 : 1;
}
