// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/table_compiler.hpp"

#include "unwind/frame_table.hpp"
#include "unwind/go_table.hpp"
#include "unwind/known_code.hpp"
#include "unwind/start_up.hpp"

#include <algorithm>
#include <set>

namespace cctrace {

using namespace unwind;

namespace {

/// Code is recognised by what stands around it, so a window is wider than its piece.
constexpr std::uint64_t window_margin = 8192;
/// V8's built-in functions take over a megabyte, and have one FDE at most.
constexpr std::uint64_t min_v8_builtins = 256 << 10;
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
          eh_frame_(FrameTable::from_eh_frame(image_)), go_(image_), start_up_(image_)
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
        CodeReader reader(code);
        eh_frame_.fill(code);
        go_.fill(code);
        fill_from_debug_frame(code);
        correct_known_code(code, reader);
        start_up_.fill(code, reader);
        read_plt_stubs(code, reader);
        survives([&] { fill_v8_builtins(code); });
        fill_from_debug_file(code);
        for (const auto gap : code.uncovered())
            reader.guess_functions(gap);
    }

    void fill_from_debug_frame(CodeWindow& code)
    {
        if (!debug_frame_ && !code.uncovered().empty())
            debug_frame_ = FrameTable::from_debug_frame(image_);
        if (debug_frame_)
            debug_frame_->fill(code);
    }

    void fill_from_debug_file(CodeWindow& code)
    {
        if (find_debug_file_ && !code.uncovered().empty()) {
            ElfImage debug_file(std::exchange(find_debug_file_, {})());
            debug_file_frame_ = FrameTable::from_debug_frame(debug_file);
        }
        debug_file_frame_.fill(code);
    }

    /// They are made by V8's own compiler, which keeps frame pointers as it does in JIT code.
    void fill_v8_builtins(CodeWindow& code)
    {
        for (const auto gap : code.uncovered())
            if (eh_frame_.starts_around(gap.start).size() >= min_v8_builtins &&
                image_.exports("_ZN2v82V810GetVersionEv"))
                code.rules.fill(gap, Rule::of_kind(CCTRACE_RULE_FRAME_POINTER, "V8's built-ins"));
    }

    ElfImage image_;
    std::function<UniqueFd()> find_debug_file_;
    FrameTable eh_frame_;
    GoTable go_;
    StartUp start_up_;
    /// These two are read only once some code needs them.
    std::optional<FrameTable> debug_frame_;
    FrameTable debug_file_frame_;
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
