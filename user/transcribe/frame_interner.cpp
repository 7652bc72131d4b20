// SPDX-License-Identifier: GPL-2.0-only
#include "transcribe/frame_interner.hpp"

#include "transcribe/kernel_symbol.hpp"

namespace cctrace {
namespace {

constexpr std::uint64_t kernel_address(std::uint64_t frame)
{
    return frame | ~CCTRACE_FRAME_PAYLOAD;
}

} // namespace

FrameInterner::FrameInterner(Sink& sink, DescribeFile describe_file)
    : sink_(sink), describe_file_(std::move(describe_file))
{
}

void FrameInterner::define(std::uint64_t frame, std::uint64_t address, std::string_view text)
{
    // Each ring has its own copy of the record, so most definitions are repeats.
    const Symbol symbol{address, std::string(text)};
    if (std::exchange(symbols_[frame], symbol) == symbol)
        return;
    const std::array<std::uint64_t, 2> forms{frame, frame | CCTRACE_FRAME_GUESSED};
    if (find_in(locations_, forms[0]) != nullptr || find_in(locations_, forms[1]) != nullptr)
        retire(forms);
}

bool FrameInterner::awaits_code(RawFrames frames) const
{
    return std::ranges::any_of(frames, [this](std::uint64_t frame) {
        return (frame & CCTRACE_FRAME_KIND) == CCTRACE_FRAME_INTERPRETED &&
               interpreted_.find(frame).code == nullptr;
    });
}

void FrameInterner::retire(std::span<const std::uint64_t> frames)
{
    for (const std::uint64_t frame : frames)
        locations_.erase(frame);
    if (!frames.empty()) {
        cache_.clear();
        ++generation_;
    }
}

void FrameInterner::note(const cctrace_file_record& record)
{
    if (record.record.type == CCTRACE_RECORD_FILE_IDLE)
        return seen_.idle_files.push_back(record.file);
    seen_.gone_files.push_back(record.file.id);
    if (const UserFile* file = find_in(user_files_, record.file.id))
        retire(file->frames);
    user_files_.erase(record.file.id);
}

void FrameInterner::let_go(Keeper& keeper)
{
    // Each location takes some hundred bytes, and naming it again takes time.
    constexpr std::size_t most_locations = 1 << 16;
    const std::uint32_t oldest = locations_.size() > most_locations ? 0 : 10;
    cache_.clear();
    ++generation_;
    interpreted_.forget_stale();

    FlatSet kept;
    kept.reserve(locations_.size());
    for (auto known = locations_.begin(); known != locations_.end();) {
        if (++known.value().age > oldest || awaits_code({{known->first}})) {
            known = locations_.erase(known);
        } else {
            keeper.keep_location(known->second.id);
            kept.insert(known++->second.id);
        }
    }
    std::erase_if(lines_, [&](const auto& line) { return !kept.contains(line.second); });
    for (auto file = user_files_.begin(); file != user_files_.end(); ++file) {
        std::vector<std::uint64_t>& frames = file.value().frames;
        std::erase_if(frames, [this](std::uint64_t frame) { return !locations_.contains(frame); });
        std::ranges::sort(frames);
        frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
        keeper.keep_file(file->second.id);
    }
}

void FrameInterner::forget(Forgotten forgotten)
{
    std::erase_if(named_files_, [&](const auto& file) {
        return std::ranges::binary_search(forgotten.files, file.second);
    });
    seen_.forgotten = std::move(forgotten);
}

SeenCode FrameInterner::take_seen()
{
    seen_.stopping_points = sink_.take_stopping_points();
    return std::exchange(seen_, {});
}

StackId FrameInterner::intern(RawFrames frames)
{
    if (scratch_.size() < frames.size())
        scratch_.resize(frames.size());
    LocationId* out = scratch_.data();
    for (const std::uint64_t frame : frames) {
        const auto known = locations_.find(frame);
        if (known != locations_.end())
            known.value().age = 0;
        *out++ = known != locations_.end() ? known->second.id : add_location(frame);
    }
    return sink_.intern_stack({scratch_.data(), out});
}

[[gnu::noinline]] LocationId FrameInterner::add_location(std::uint64_t frame)
{
    switch (frame & CCTRACE_FRAME_KIND) {
    case CCTRACE_FRAME_USER: {
        UserFile& file = user_file(CCTRACE_FRAME_FILE(frame));
        file.frames.push_back(frame);
        return add(frame, file.id, file.base + (frame & CCTRACE_FRAME_OFFSET));
    }
    case CCTRACE_FRAME_KERNEL:
        return add(frame, kernel_file({}), kernel_address(frame));
    case CCTRACE_FRAME_INTERPRETED:
        return add_interpreted_location(frame);
    default:
        return add_named_location(frame);
    }
}

LocationId FrameInterner::add_named_location(std::uint64_t frame)
{
    const auto found = symbols_.find(frame & ~CCTRACE_FRAME_GUESSED);
    if (found == symbols_.end())
        return add(frame, kernel_file("[unknown]"), kernel_address(frame));
    const auto& [address, text] = found->second;
    const bool exact = (frame & CCTRACE_FRAME_EXACT) != 0;
    const KernelSymbol symbol = parse_kernel_symbol(text, exact ? address : address - 1);
    const LocationId id = add(frame, kernel_file(symbol.module), address);
    sink_.name(id, symbol.name);
    seen_.kernel_names.push_back({id, symbol.name});
    return id;
}

/// The instructions of one line share a location, which keeps the stacks few.
LocationId FrameInterner::add_interpreted_location(std::uint64_t frame)
{
    const auto [code, first_frame, unit] = interpreted_.find(frame);
    if (code == nullptr)
        return add(frame, named_file(FileKind::python, "[unknown]"), 0);
    const std::uint32_t line = code->line_of(unit);
    if (const auto known = lines_.find({first_frame, line}); known != lines_.end())
        return (locations_[frame] = {known->second}).id;

    const LocationId id = add(frame, named_file(FileKind::python, code->file), 0);
    sink_.name(id, {code->name, 0, {{code->name, code->file, line}}});
    return lines_[{first_frame, line}] = id;
}

LocationId FrameInterner::add(std::uint64_t frame, FileId file, std::uint64_t address)
{
    const Location location{file, address, (frame & CCTRACE_FRAME_EXACT) != 0,
                            (frame & CCTRACE_FRAME_GUESSED) != 0};
    const LocationId id = sink_.add_location(location);
    locations_.insert_or_assign(frame, Known{id});
    seen_.locations.push_back({frame, location});
    return id;
}

FrameInterner::UserFile& FrameInterner::user_file(std::uint32_t module_id)
{
    if (!user_files_.contains(module_id)) {
        const CodeFile code = describe_file_(module_id);
        const File file{code.kind, code.path, {}, {}};
        user_files_[module_id] = {sink_.add_file(file), code.base};
        seen_.files.push_back({module_id, file});
    }
    return user_files_[module_id];
}

FileId FrameInterner::kernel_file(const std::string& module)
{
    return module.empty() ? named_file(FileKind::kernel, "[kernel.kallsyms]")
                          : named_file(FileKind::kernel_module, module);
}

FileId FrameInterner::named_file(FileKind kind, const std::string& path)
{
    if (const auto known = named_files_.find({kind, path}); known != named_files_.end())
        return known->second;
    const File file{kind, path, {}, {}};
    seen_.files.push_back({0, file});
    return named_files_[{kind, path}] = sink_.add_file(file);
}

} // namespace cctrace
