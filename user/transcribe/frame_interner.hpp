// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/sink.hpp"
#include "session/device.hpp"
#include "transcribe/interpreted_frames.hpp"
#include "transcribe/seen_code.hpp"
#include "transcribe/stack_cache.hpp"

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace cctrace {

/// Turns the module's frames into a recording's files, locations and stacks. For one thread.
class FrameInterner {
public:
    /// Tells what the module's file id stands for.
    using DescribeFile = std::function<CodeFile(std::uint32_t id)>;

    FrameInterner(Sink& sink, DescribeFile describe_file);

    StackId stack(RawFrames frames)
    {
        return cache_.get(frames, [this](RawFrames missed) { return intern(missed); });
    }

    /// Changes whenever the same frames may come to have another stack.
    [[nodiscard]] std::uint32_t generation() const { return generation_; }

    /// Takes what a symbol record says of a NAMED frame.
    void define(std::uint64_t frame, std::uint64_t address, std::string_view text);

    /// Takes what a code record says of INTERPRETED frames.
    void define(std::uint64_t first_frame, InterpretedCode code)
    {
        interpreted_.define(first_frame, std::move(code));
    }
    /// Whether some of the frames still lack that.
    [[nodiscard]] bool awaits_code(RawFrames frames) const;

    /// Other code is at this frame now: from here on it gets another location.
    void retire(std::span<const std::uint64_t> frames);

    /// Takes a FILE_IDLE or FILE_GONE record, once every earlier frame has been seen.
    void note(const cctrace_file_record& record);

    /// As Transcriber::let_go(). Call forget() with the outcome.
    void let_go(Keeper& keeper);
    void forget(Forgotten forgotten);

    /// What has been added since the last call.
    SeenCode take_seen();

private:
    struct UserFile {
        FileId id = 0;
        std::uint64_t base = 0;
        std::vector<std::uint64_t> frames{};
    };

    struct Known {
        LocationId id = 0;
        std::uint32_t age = 0; ///< the calls of let_go() since its last use
    };

    struct Symbol {
        std::uint64_t address = 0;
        std::string text;
        bool operator==(const Symbol&) const = default;
    };

    StackId intern(RawFrames frames);
    LocationId add_location(std::uint64_t frame);
    LocationId add_named_location(std::uint64_t frame);
    LocationId add_interpreted_location(std::uint64_t frame);
    LocationId add(std::uint64_t frame, FileId file, std::uint64_t address);
    UserFile& user_file(std::uint32_t module_id);
    FileId kernel_file(const std::string& module);
    FileId named_file(FileKind kind, const std::string& path);

    Sink& sink_;
    DescribeFile describe_file_;
    StackCache cache_;
    std::uint32_t generation_ = 0;
    FlatMap<Known> locations_;
    FlatMap<UserFile> user_files_;
    std::map<std::pair<FileKind, std::string>, FileId> named_files_;
    std::map<std::uint64_t, Symbol> symbols_;
    InterpretedFrames interpreted_;
    /// By the first frame of a function, and a line of it.
    std::map<std::pair<std::uint64_t, std::uint32_t>, LocationId> lines_;
    std::vector<LocationId> scratch_;
    SeenCode seen_;
};

} // namespace cctrace
