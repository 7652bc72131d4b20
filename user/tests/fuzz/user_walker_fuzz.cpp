// SPDX-License-Identifier: GPL-2.0-only
// The input makes registers, a stack and a piece. If the validator takes the piece, the walk must
// stay in bounds, give out only code addresses, and be the same with the cache as without.
#include "tests/unwind/fake_task.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <cstring>

using cctrace::test::FakeTask;

namespace {

constexpr unsigned row_size = CCTRACE_PIECE_SIZE / CCTRACE_NR_BUCKETS;
constexpr unsigned rows = 8;

std::uint64_t any_word(FuzzedDataProvider& input)
{
    const std::uint64_t small = input.ConsumeIntegral<std::uint8_t>();
    switch (input.ConsumeIntegralInRange(0, 3)) {
    case 0:
        return FakeTask::text + rows * small + 1;
    case 1:
        return FakeTask::stack + 4 * small;
    case 2:
        return FakeTask::text + CCTRACE_PIECE_SIZE * (small % 8) + small / 8;
    default:
        return input.ConsumeIntegral<std::uint64_t>();
    }
}

/// A valid piece, with the input's changes to it. Bytes at random would never pass the validator.
std::vector<std::byte> any_piece(FuzzedDataProvider& input)
{
    struct {
        cctrace_piece head;
        cctrace_row row[rows];
        cctrace_rule rule[rows];
    } piece{};
    piece.head.version = CCTRACE_PIECE_VERSION;
    piece.head.nr_rows = piece.head.nr_rules = rows;
    for (unsigned bucket = 0; bucket <= CCTRACE_NR_BUCKETS; ++bucket)
        piece.head.bucket[bucket] = std::min(bucket, rows - 1);
    for (__u16 i = 0; i < rows; ++i) {
        piece.row[i] = {static_cast<__u16>(i * row_size), i};
        auto& rule = piece.rule[i];
        rule.kind = input.ConsumeIntegralInRange(0, CCTRACE_NR_RULE_KINDS - 1);
        rule.cfa_reg = i % 2 ? CCT_FP : CCT_SP;
        rule.cfa_offset = 8 + 8 * (i / 2);
        rule.saved[CCTRACE_SLOT_IP] = {CCTRACE_SAVED_AT_CFA, 0, -8};
        rule.saved[CCTRACE_SLOT_SP] = {CCTRACE_SAVED_IS_CFA, 0, 0};
    }

    std::vector<std::byte> bytes(sizeof piece);
    std::memcpy(bytes.data(), &piece, sizeof piece);
    for (auto changes = input.ConsumeIntegralInRange(0, 32); changes > 0; --changes)
        bytes[sizeof piece - 1 - input.ConsumeIntegralInRange<std::size_t>(0, sizeof piece - 1)] =
            std::byte{input.ConsumeIntegral<std::uint8_t>()};
    if (input.ConsumeBool())
        bytes.resize(input.ConsumeIntegralInRange<std::size_t>(0, sizeof piece));
    return {bytes.begin(), bytes.end()};
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    FuzzedDataProvider input(data, size);
    auto piece = any_piece(input);
    if (!cct_piece_valid(reinterpret_cast<const cctrace_piece*>(piece.data()), piece.size()))
        return 0;

    FakeTask task;
    task.map(std::move(piece));
    task.max_frames = input.ConsumeIntegralInRange(1, 200);
    task.window_words = input.ConsumeIntegralInRange(0, 3) * 2;
    task.frame_pointers = input.ConsumeBool();
    task.regs.after_syscall = input.ConsumeBool();
    for (auto& reg : task.regs.reg)
        reg = any_word(input);
    task.words.resize(128);
    for (auto& word : task.words)
        word = any_word(input);
    if (input.ConsumeBool())
        task.interpreted = {any_word(input) % CCT_USER_END,
                            CCTRACE_FRAME_INTERPRETED | FakeTask::text,
                            any_word(input) % CCT_USER_END};

    const auto chain = task.walk(false);
    // Each start of the walk may search the innermost frame for return addresses. An interpreter
    // makes up to three walks of it.
    const std::size_t starts = 8;
    if (task.look_ups >
        (task.interpreted ? 3 : 1) * (3 * task.max_frames + 2 + starts * (64 + CCT_NR_REGS)))
        std::abort();
    for (const auto frame : chain.frames)
        if ((frame & CCTRACE_FRAME_PAYLOAD) - FakeTask::text >= FakeTask::probes - FakeTask::text)
            std::abort();
    // Often enough for the chain to be remembered, which must then notice a change.
    for (int round = 0; round < 5; ++round)
        if (task.walk(true) != chain)
            std::abort();
    task.words[input.ConsumeIntegralInRange(0, 127)] = any_word(input);
    if (task.walk(true) != task.walk(false))
        std::abort();
    return 0;
}
