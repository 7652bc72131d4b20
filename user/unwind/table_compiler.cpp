// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/table_compiler.hpp"

#include "unwind/code_window.hpp"
#include "unwind/frame_table.hpp"

#include <algorithm>
#include <set>

namespace cctrace {

using namespace unwind;

namespace {

/// Code is recognised by what stands around it, so a window is wider than its piece.
constexpr std::uint64_t window_margin = 1024;
/// 4 GiB of code; a sparse file can claim any amount.
constexpr std::size_t max_code_pieces = 1 << 16;

Range offsets_of(const Elf64_Phdr& segment)
{
    return {segment.p_offset, segment.p_offset + segment.p_filesz};
}

} // namespace

/// Everything in a file that says how to unwind it, in the order of trust.
class TableCompiler::Sources {
public:
    Sources(UniqueFd file, std::function<UniqueFd()> find_debug_file)
        : image_(std::move(file)), find_debug_file_(std::move(find_debug_file)),
          eh_frame_(FrameTable::from_eh_frame(image_))
    {
    }

    [[nodiscard]] const ElfImage& image() const { return image_; }

    /// The rules of a piece, by file offset.
    RuleMap rules_of(std::uint64_t piece_index)
    {
        const auto start = piece_index << CCTRACE_PIECE_SHIFT;
        RuleMap piece({start, start + CCTRACE_PIECE_SIZE});
        for (const auto& segment : image_.loads())
            if (segment.p_flags & PF_X)
                survives([&] { add_segment(segment, piece); });
        // A recording keeps thousands of files open.
        image_.file().drop_cache();
        return piece;
    }

private:
    void add_segment(const Elf64_Phdr& segment, RuleMap& piece)
    {
        const auto offsets = offsets_of(segment).within(piece.window());
        if (offsets.empty())
            return;
        const auto shift = segment.p_vaddr - segment.p_offset;
        const Range wanted{offsets.start + shift, offsets.end + shift};
        const auto window = addresses_of(segment).within(
            {wanted.start - std::min(wanted.start, window_margin), wanted.end + window_margin});

        CodeWindow code{image_.bytes_of(window), RuleMap(window)};
        find_rules(code);
        code.rules.for_each_run(wanted, [&](Range run, const Rule& rule) {
            piece.fill({run.start - shift, run.end - shift}, rule);
        });
    }

    void find_rules(CodeWindow& code)
    {
        eh_frame_.fill(code.rules);
        FrameTable::from_debug_frame(image_).fill(code.rules);
    }

    ElfImage image_;
    std::function<UniqueFd()> find_debug_file_;
    FrameTable eh_frame_;
};

TableCompiler::TableCompiler(UniqueFd file, std::function<UniqueFd()> find_debug_file)
    : sources_(std::make_unique<Sources>(std::move(file), std::move(find_debug_file)))
{
}

TableCompiler::TableCompiler(TableCompiler&&) noexcept = default;
TableCompiler& TableCompiler::operator=(TableCompiler&&) noexcept = default;
TableCompiler::~TableCompiler() = default;

std::vector<std::byte> TableCompiler::compile(std::uint32_t piece_index)
{
    return sources_->rules_of(piece_index).encode();
}

std::vector<std::uint32_t> TableCompiler::code_pieces() const
{
    std::set<std::uint32_t> pieces;
    for (const auto& segment : sources_->image().loads()) {
        const auto offsets = offsets_of(segment).within({0, CCTRACE_FRAME_OFFSET});
        if (!(segment.p_flags & PF_X) || offsets.empty())
            continue;
        for (auto piece = offsets.start >> CCTRACE_PIECE_SHIFT;
             piece << CCTRACE_PIECE_SHIFT < offsets.end && pieces.size() < max_code_pieces; ++piece)
            pieces.insert(piece);
    }
    return {pieces.begin(), pieces.end()};
}

std::string TableCompiler::describe(std::uint64_t offset)
{
    return sources_->rules_of(offset >> CCTRACE_PIECE_SHIFT).at(offset).words();
}

} // namespace cctrace
