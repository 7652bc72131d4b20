// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/walk.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace cctrace::test {

/// A made-up address space: one piece of code, JIT code, the uprobes page, and a stack.
class FakeTask : cct_stack, cct_code {
public:
    static constexpr std::uint64_t text = 0x400000;
    static constexpr std::uint64_t jit = text + 2 * CCTRACE_PIECE_SIZE;
    static constexpr std::uint64_t late = jit + 2 * CCTRACE_PIECE_SIZE;
    static constexpr std::uint64_t probes = late + 2 * CCTRACE_PIECE_SIZE;
    static constexpr std::uint64_t stack = 0x7f0000000000;

    struct Chain {
        /// Addresses, with the flags of frames.
        std::vector<__u64> frames;
        cctrace_ending ending;
        bool unmapped = false;
        bool operator==(const Chain&) const = default;
    };

    FakeTask() : cct_stack{}, cct_code{1, find_place, nullptr, read_interpreter} {}

    /// The piece must be valid.
    void map(std::vector<std::byte> piece)
    {
        piece_ = std::move(piece);
        ++tag;
    }

    Chain walk(bool cached)
    {
        start = stack;
        size = window_words ? 0 : 8 * words.size();
        data = reinterpret_cast<unsigned long>(words.data());
        slide = window_words ? slide_to : nullptr;

        std::vector<__u64> frames(max_frames);
        cct_user_walk request{};
        request.stack = this;
        request.code = this;
        request.cache = cached ? cache_.get() : nullptr;
        request.memory = cached ? memory_.get() : nullptr;
        request.frame_pointers = frame_pointers;
        request.frames = frames.data();
        request.max_frames = max_frames;
        const auto ending = cct_walk_user(&request, &regs);
        frames.resize(request.nr_frames);
        return {frames, ending, request.unmapped};
    }

    /// Then only a remembered chain can do without look-ups.
    void forget_rules() { *cache_ = {}; }

    cct_user_regs regs{};
    std::vector<std::uint64_t> words;
    /// If not zero, the walker sees only so much of the stack at a time.
    std::uint64_t window_words = 0;
    std::uint32_t max_frames = 64;
    bool frame_pointers = false;
    std::size_t look_ups = 0;
    /// With these anchors and frames, the code is an interpreter whose loop is its first 16 bytes.
    std::optional<std::vector<__u64>> interpreted;

private:
    static bool slide_to(cct_stack* window, __u64 address)
    {
        auto& self = static_cast<FakeTask&>(*window);
        const std::uint64_t index = (address - stack) / 8;
        if (index >= self.words.size())
            return false;
        window->start = stack + 8 * index;
        window->size = 8 * std::min(self.window_words, self.words.size() - index);
        window->data = reinterpret_cast<unsigned long>(&self.words[index]);
        return true;
    }

    static void find_place(cct_code* code, __u64 address, cct_place* place)
    {
        auto& self = static_cast<FakeTask&>(*code);
        ++self.look_ups;
        *place = {CCT_CODE_TABLE, address, nullptr, CCTRACE_ENDING_TABLE_LATE};
        const auto start = address - address % CCTRACE_PIECE_SIZE;
        if (start == text)
            place->piece = reinterpret_cast<const cctrace_piece*>(self.piece_.data());
        else if (start == jit)
            place->kind = CCT_CODE_JIT;
        else if (start != late)
            place->kind = start == probes ? CCT_CODE_PROBE : CCT_CODE_UNMAPPED;
        if (start == text && self.interpreted)
            place->kind = CCT_CODE_INTERPRETER;
    }

    static const cct_interpreted* read_interpreter(cct_code* code, __u64, __u64)
    {
        auto& self = static_cast<FakeTask&>(*code);
        std::vector<__u64>& words = self.interpreted.value();
        words.reserve(1);
        self.reading_ = {text, 16, CCTRACE_ENDING_COMPLETE, static_cast<__u32>(words.size()),
                         words.data()};
        return &self.reading_;
    }

    cct_interpreted reading_{};
    std::vector<std::byte> piece_;
    std::unique_ptr<cct_chain_memory> memory_ = std::make_unique<cct_chain_memory>();
    std::unique_ptr<cct_rule_cache> cache_ = std::make_unique<cct_rule_cache>();
};

} // namespace cctrace::test
