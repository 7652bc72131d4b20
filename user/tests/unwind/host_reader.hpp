// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "runtime/runtime.h"
#include "transcribe/interpreted_frames.hpp"

#include <memory>
#include <vector>

namespace cctrace::test {

/// Stands in for the module and the client around the reader of an interpreter's frames.
class HostReader : cct_runtime_walk {
public:
    HostReader() : cct_runtime_walk{} {}

    /// The result lasts until the next call.
    const cct_interpreted& read(const cctrace_runtime& description, std::uint64_t file_base,
                                cct_stack& window, std::uint64_t thread_pointer)
    {
        words_.assign(most_words, 0);
        result_.words = words_.data();
        static_cast<cct_runtime_walk&>(*this) = {
            &description,  file_base, &window, thread_pointer, 1,    find_code, add_code,
            buffer_.get(), 4096,      1 << 20, most_words,     cuts, &result_,  false};
        cct_runtime_read(this);
        return result_;
    }

    /// "function:line". Throws for a frame that was never announced.
    [[nodiscard]] std::string name_of(std::uint64_t frame) const
    {
        const auto [code, first, unit] = frames_.find(frame);
        if (code == nullptr)
            throw std::logic_error("a frame without a code record");
        return code->name + ':' + std::to_string(code->line_of(unit));
    }

    std::uint32_t most_words = 512;
    bool cuts = false;
    std::size_t announced = 0;

private:
    static __u64 find_code(cct_runtime_walk* walk, __u64 sighting)
    {
        return static_cast<HostReader*>(walk)->known_[sighting];
    }

    static bool add_code(cct_runtime_walk* walk, __u64 sighting, __u32 size)
    {
        auto& self = *static_cast<HostReader*>(walk);
        const auto& [head, body] = *self.buffer_;
        self.frames_.define(
            head.frame,
            InterpretedCode::read(head, {reinterpret_cast<const char*>(body), size}).value());
        self.known_[sighting] = head.frame;
        ++self.announced;
        return true;
    }

    std::unique_ptr<cct_code_buffer> buffer_ = std::make_unique<cct_code_buffer>();
    std::vector<__u64> words_;
    cct_interpreted result_{};
    std::map<std::uint64_t, std::uint64_t> known_;
    InterpretedFrames frames_;
};

} // namespace cctrace::test
