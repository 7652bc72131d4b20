// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/table_compiler.hpp"

#include "arch/architecture.hpp"
#include "binary/elf_symbol_list.hpp"
#include "unwind/dwarf_frames.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace cctrace {

namespace {

/// Code is recognised by what stands around it, so a window is wider than its piece.
constexpr std::uint64_t window_margin = 8192;
/// V8's built-in functions take over a megabyte, and have one FDE at most.
constexpr std::uint64_t min_v8_builtins = 256 << 10;
/// 4 GiB of code; a sparse file can claim any amount.
constexpr std::size_t max_code_pieces = 1 << 16;
constexpr std::uint64_t max_go_functions_in_window = 8192;

/// The executable segments, cut to what the file holds.
std::vector<GElf_Phdr> code_segments(const ElfFile& file)
{
    constexpr std::uint64_t address_limit = std::uint64_t{1} << 56;
    std::vector<GElf_Phdr> segments;
    for (GElf_Phdr load : file.loads()) {
        if (!(load.p_flags & PF_X) || load.p_offset >= file.stamp().size ||
            load.p_vaddr >= address_limit)
            continue;
        load.p_filesz = std::min(load.p_filesz, file.stamp().size - load.p_offset);
        segments.push_back(load);
    }
    return segments;
}

Range offsets_of(const GElf_Phdr& segment)
{
    return {segment.p_offset, segment.p_offset + segment.p_filesz};
}

} // namespace

/// Everything in a file that says how to unwind it, in the order of trust.
class TableCompiler::Sources {
public:
    Sources(const Architecture& arch, std::unique_ptr<ElfFile> file,
            std::function<UniqueFd()> find_debug_file)
        : arch_(arch), file_(std::move(file)), find_debug_file_(std::move(find_debug_file)),
          eh_frame_(FdeTable::from_eh_frame(*file_)), go_(*file_), start_up_(*file_)
    {
    }

    [[nodiscard]] const ElfFile& file() const { return *file_; }

    /// Takes the rules of a piece, by file offset.
    void fill(RuleMap& piece)
    {
        for (const auto& segment : code_segments(*file_))
            survives([&] { add_segment(segment, piece); });
        // A recording keeps thousands of files open.
        file_->drop_cache();
    }

private:
    void add_segment(const GElf_Phdr& segment, RuleMap& piece)
    {
        const auto offsets = offsets_of(segment).within(piece.window());
        if (offsets.empty())
            return;
        const auto shift = segment.p_vaddr - segment.p_offset;
        const Range wanted{offsets.start + shift, offsets.end + shift};
        const auto window = Range{segment.p_vaddr, segment.p_vaddr + segment.p_filesz}.within(
            {wanted.start - std::min(wanted.start, window_margin), wanted.end + window_margin});

        CodeWindow code{file_->copy(window), RuleMap(window), arch_.filler_length};
        find_rules(code);
        code.rules.for_each_run(wanted, [&](Range run, const Rule& rule) {
            piece.fill({run.start - shift, run.end - shift}, rule);
        });
    }

    void find_rules(CodeWindow& code)
    {
        const auto reader = arch_.make_reader(code);
        fill_from_fdes(arch_, eh_frame_, code);
        survives([&] { fill_from_go_table(code); });
        fill_from_debug_frame(code);
        reader->read_known_code(start_up_);
        survives([&] { fill_v8_builtins(code); });
        fill_from_debug_file(code);
        for (const auto gap : code.uncovered())
            reader->guess_functions(gap);
    }

    void fill_from_go_table(CodeWindow& code)
    {
        const auto window = code.rules.window();
        const auto first =
            first_not(go_.size(), [&](auto i) { return go_.start_of(i + 1) <= window.start; });
        const auto last = std::min(go_.size(), first + max_go_functions_in_window);
        for (auto index = first; index < last && go_.start_of(index) < window.end; ++index) {
            // Functions that overlap would make the work quadratic.
            if (go_.start_of(index + 1) < go_.start_of(index))
                break;
            survives([&] {
                if (const auto function = go_.at(index); function.frame_sizes != 0)
                    arch_.fill_go_function(go_, function, code);
            });
        }
    }

    void fill_from_debug_frame(CodeWindow& code)
    {
        if (!debug_frame_ && !code.uncovered().empty())
            debug_frame_ = FdeTable::from_debug_frame(*file_);
        if (debug_frame_)
            fill_from_fdes(arch_, *debug_frame_, code);
    }

    void fill_from_debug_file(CodeWindow& code)
    {
        if (find_debug_file_ && !code.uncovered().empty()) {
            if (const auto debug_file = ElfFile::open(std::exchange(find_debug_file_, {})()))
                debug_file_frame_ = FdeTable::from_debug_frame(*debug_file);
        }
        fill_from_fdes(arch_, debug_file_frame_, code);
    }

    /// They are made by V8's own compiler, which keeps frame pointers as it does in JIT code.
    void fill_v8_builtins(CodeWindow& code)
    {
        for (const auto gap : code.uncovered()) {
            const auto next = eh_frame_.count_up_to(gap.start);
            if (next == 0 || next == eh_frame_.size() ||
                eh_frame_.start_of(next) < eh_frame_.start_of(next - 1) + min_v8_builtins)
                continue;
            if (!is_v8_)
                is_v8_ = ElfSymbolList::dynamic(*file_).defines("_ZN2v82V810GetVersionEv");
            if (*is_v8_)
                code.rules.fill(gap, Rule::of_kind(CCTRACE_RULE_FRAME_POINTER, "V8's built-ins"));
        }
    }

    const Architecture& arch_;
    std::unique_ptr<ElfFile> file_;
    std::function<UniqueFd()> find_debug_file_;
    FdeTable eh_frame_;
    GoTable go_;
    StartUp start_up_;
    /// These three are read only once some code needs them.
    std::optional<FdeTable> debug_frame_;
    FdeTable debug_file_frame_;
    std::optional<bool> is_v8_;
};

TableCompiler::TableCompiler(UniqueFd file, std::function<UniqueFd()> find_debug_file)
{
    auto elf = ElfFile::open(std::move(file));
    const Architecture* arch = elf ? architecture_of(*elf) : nullptr;
    registers_ = &(arch ? *arch : host_architecture()).registers;
    if (arch)
        sources_ = std::make_unique<Sources>(*arch, std::move(elf), std::move(find_debug_file));
}

RuleMap TableCompiler::rules_of(std::uint64_t piece_index)
{
    const auto start = piece_index << CCTRACE_PIECE_SHIFT;
    RuleMap piece({start, start + CCTRACE_PIECE_SIZE});
    if (sources_)
        sources_->fill(piece);
    return piece;
}

TableCompiler::TableCompiler(TableCompiler&&) noexcept = default;
TableCompiler& TableCompiler::operator=(TableCompiler&&) noexcept = default;
TableCompiler::~TableCompiler() = default;

std::vector<std::byte> TableCompiler::compile(std::uint32_t piece_index)
{
    return rules_of(piece_index).encode(*registers_);
}

std::vector<std::uint32_t> TableCompiler::code_pieces() const
{
    std::set<std::uint32_t> pieces;
    if (!sources_)
        return {};
    for (const auto& segment : code_segments(sources_->file())) {
        const auto offsets = offsets_of(segment).within({0, CCTRACE_FRAME_OFFSET});
        if (offsets.empty())
            continue;
        for (auto piece = offsets.start >> CCTRACE_PIECE_SHIFT;
             piece << CCTRACE_PIECE_SHIFT < offsets.end && pieces.size() < max_code_pieces; ++piece)
            pieces.insert(piece);
    }
    return {pieces.begin(), pieces.end()};
}

std::string TableCompiler::describe(std::uint64_t offset)
{
    if (!described_ || !described_->window().contains(offset))
        described_ = rules_of(offset >> CCTRACE_PIECE_SHIFT);
    return described_->at(offset).words(*registers_);
}

} // namespace cctrace
