// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/table_compiler.hpp"

#include "arch/architecture.hpp"
#include "binary/elf_symbol_list.hpp"
#include "unwind/dwarf_frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace cctrace {

namespace {

/// Code is recognised by what stands around it, so a window is wider than its piece.
constexpr std::uint64_t window_margin = 8192;
/// If a function without unwind data reaches beyond that, the window is widened to this.
constexpr std::uint64_t wide_margin = 128 << 10;
/// V8's built-in functions take over a megabyte, and have one FDE at most.
constexpr std::uint64_t min_v8_builtins = 256 << 10;
/// 4 GiB of code; a sparse file can claim any amount.
constexpr std::size_t max_code_pieces = 1 << 16;
constexpr std::uint64_t max_go_functions_in_window = 8192;

/// Some linkers put symbols and constants in the segment of the code, before it and after it.
Range extent_of_code(const ElfFile& file)
{
    Range code{UINT64_MAX, 0};
    for (const ElfFile::Section& section : file.sections()) {
        if ((section.sh_flags & SHF_EXECINSTR) != 0)
            code = {std::min(code.start, section.sh_addr),
                    std::max(code.end, section.sh_addr + section.sh_size)};
    }
    return code;
}

/// The executable segments, cut to the code that the file holds.
std::vector<GElf_Phdr> code_segments(const ElfFile& file)
{
    constexpr std::uint64_t address_limit = std::uint64_t{1} << 56;
    const Range code = extent_of_code(file);
    std::vector<GElf_Phdr> segments;
    for (GElf_Phdr load : file.loads()) {
        if (!(load.p_flags & PF_X) || load.p_offset >= file.stamp().size ||
            load.p_vaddr >= address_limit)
            continue;
        load.p_filesz = std::min(load.p_filesz, file.stamp().size - load.p_offset);
        if (const Range part = code.within({load.p_vaddr, load.p_vaddr + load.p_filesz});
            !part.empty()) {
            load.p_offset += part.start - std::exchange(load.p_vaddr, part.start);
            load.p_filesz = part.size();
        }
        segments.push_back(load);
    }
    return segments;
}

Range offsets_of(const GElf_Phdr& segment)
{
    return {segment.p_offset, segment.p_offset + segment.p_filesz};
}

std::string format_of(int fd)
{
    const std::string start = read_at(fd, 0, sizeof(Elf64_Ehdr));
    if (!start.starts_with(ELFMAG))
        return fmt::format("a file that is not ELF, and begins {}", to_hex(start.substr(0, 4)));
    const auto header = value_at<Elf64_Ehdr>(start, 0);
    return fmt::format("ELF of class {} and version {}, for machine {}", header.e_ident[EI_CLASS],
                       header.e_ident[EI_VERSION], header.e_machine);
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

    /// Null for a file that is not ELF for a known machine.
    static std::unique_ptr<Sources> open(UniqueFd fd, std::function<UniqueFd()> find_debug_file)
    {
        auto elf = ElfFile::open(std::move(fd));
        const Architecture* arch = elf ? architecture_of(*elf) : nullptr;
        return arch ? std::make_unique<Sources>(*arch, std::move(elf), std::move(find_debug_file))
                    : nullptr;
    }

    [[nodiscard]] const Registers& registers() const { return arch_.registers; }

    [[nodiscard]] bool has_code_in(Range offsets) const
    {
        return std::ranges::any_of(code_segments(*file_), [&](const GElf_Phdr& segment) {
            return !offsets_of(segment).within(offsets).empty();
        });
    }

    /// Takes the rules of a piece, by offsets in a file that has this image at `base`.
    void fill(RuleMap& piece, std::uint64_t base)
    {
        for (auto segment : code_segments(*file_)) {
            segment.p_offset += base;
            survives([&] { add_segment(segment, piece); });
        }
        // A recording keeps thousands of files open.
        file_->drop_cache();
    }

    /// With .eh_frame for more than its start-up code, a file was not built to have .debug_frame.
    [[nodiscard]] bool has_all_data() const
    {
        constexpr std::uint64_t start_up_fdes = 8;
        return eh_frame_.size() > start_up_fdes || file_->has_dwarf() || has_debug_file_;
    }

    [[nodiscard]] bool follows_call(std::uint64_t offset) const
    {
        bool follows = false;
        survives(
            [&] { follows = arch_.call_before(*file_, address_of(offset - 1) + 1).has_value(); });
        return follows;
    }

    /// The rule that the instructions of its function would give an offset.
    Rule read_rule(std::uint64_t offset)
    {
        Rule rule{};
        survives([&] {
            const std::uint64_t address = address_of(offset);
            auto function = eh_frame_.function_at(address);
            if (!function && debug_frame_)
                function = debug_frame_->function_at(address);
            if (!function || function->size() > wide_margin)
                return;
            CodeWindow code = window_on(*function);
            arch_.make_reader(code)->guess_functions(*function);
            rule = code.rules.at(address);
        });
        return rule;
    }

private:
    [[nodiscard]] std::uint64_t address_of(std::uint64_t offset) const
    {
        for (const GElf_Phdr& load : file_->loads()) {
            if ((load.p_flags & PF_X) != 0 && offsets_of(load).contains(offset))
                return offset - load.p_offset + load.p_vaddr;
        }
        throw BadData{"an offset outside the code"};
    }

    [[nodiscard]] CodeWindow window_on(Range addresses) const
    {
        return {file_->copy(addresses), RuleMap(addresses), arch_.filler_length};
    }

    /// Whether code in `wanted` lacks rules, and may belong to a function that the window cuts.
    static bool needs_more_room(const CodeWindow& code, Range wanted, Range segment)
    {
        const Range window = code.rules.window();
        const auto is_unsure = [&](Range part) {
            bool unsure = true;
            code.rules.for_each_run(part, [&](Range, const Rule& rule) {
                unsure &= rule.kind == CCTRACE_RULE_NONE || (rule.flags & CCTRACE_RULE_GUESS) != 0;
            });
            return unsure;
        };
        return std::ranges::any_of(code.uncovered(), [&](Range gap) {
            return !gap.within(wanted).empty() &&
                   ((window.start > segment.start && is_unsure({window.start, gap.start})) ||
                    (window.end < segment.end && is_unsure({gap.end, window.end})));
        });
    }

    void add_segment(const GElf_Phdr& segment, RuleMap& piece)
    {
        const auto offsets = offsets_of(segment).within(piece.window());
        if (offsets.empty())
            return;
        const auto shift = segment.p_vaddr - segment.p_offset;
        const Range wanted{offsets.start + shift, offsets.end + shift};
        const Range all{segment.p_vaddr, segment.p_vaddr + segment.p_filesz};
        const auto read = [&](std::uint64_t margin) {
            CodeWindow code = window_on(
                all.within({wanted.start - std::min(wanted.start, margin), wanted.end + margin}));
            find_rules(code);
            return code;
        };
        CodeWindow code = read(window_margin);
        if (needs_more_room(code, wanted, all))
            code = read(wide_margin);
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
        set_fiber_roots(code);
        survives([&] { set_program_root(code); });
        if (!go_.problem().empty())
            code.rules.fill(code.rules.window(), Rule::unknown_format(go_.problem()));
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
            if (const auto debug_file = ElfFile::open(std::exchange(find_debug_file_, {})())) {
                debug_file_frame_ = FdeTable::from_debug_frame(*debug_file);
                has_debug_file_ = true;
            }
        }
        fill_from_fdes(arch_, debug_file_frame_, code);
    }

    /// In older C libraries, _start says that it is a root only after its first instruction.
    void set_program_root(CodeWindow& code)
    {
        const auto start =
            start_up_.is_program ? eh_frame_.function_at(start_up_.entry) : std::nullopt;
        if (start && start->start == start_up_.entry &&
            code.rules.at(start->end - 1).kind == CCTRACE_RULE_ROOT)
            code.rules.set(*start, Rule(code.rules.at(start->end - 1)));
    }

    /// A greenlet runs on its creator's stack, and what lies above its entry is not its own.
    void set_fiber_roots(CodeWindow& code)
    {
        constexpr std::uint64_t largest_greenlet = 8 << 20;
        constexpr auto entry = "_ZN8greenlet12UserGreenlet15inner_bootstrap";
        if (!greenlet_entry_ && file_->stamp().size <= largest_greenlet && !start_up_.is_program) {
            greenlet_entry_ = ElfSymbolList::dynamic(*file_).find_prefix(entry);
            if (greenlet_entry_->empty())
                greenlet_entry_ = ElfSymbolList::full(*file_).find_prefix(entry);
        }
        code.rules.set(greenlet_entry_.value_or(Range{}),
                       Rule::of_kind(CCTRACE_RULE_ROOT, "the start of a greenlet"));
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
                is_v8_ =
                    !ElfSymbolList::dynamic(*file_).find_prefix("_ZN2v82V810GetVersionEv").empty();
            if (*is_v8_)
                code.rules.fill(gap, Rule::of_kind(CCTRACE_RULE_FRAME_CHAIN, "V8's built-ins"));
        }
    }

    const Architecture& arch_;
    std::unique_ptr<ElfFile> file_;
    std::function<UniqueFd()> find_debug_file_;
    FdeTable eh_frame_;
    GoTable go_;
    StartUp start_up_;
    /// These are read only once some code needs them.
    std::optional<FdeTable> debug_frame_;
    FdeTable debug_file_frame_;
    bool has_debug_file_ = false;
    std::optional<bool> is_v8_;
    std::optional<Range> greenlet_entry_;
};

TableCompiler::TableCompiler(UniqueFd file, std::function<UniqueFd()> find_debug_file)
    : sources_(Sources::open(duplicate(file.get()), std::move(find_debug_file))),
      file_(sources_ ? UniqueFd() : std::move(file)),
      embedded_(sources_ ? sources_->file().fd() : file_.get(),
                [](UniqueFd image) { return Sources::open(std::move(image), {}); }),
      registers_(sources_ ? &sources_->registers() : &host_architecture().registers)
{
}

void TableCompiler::drop_cache()
{
    last_piece_.reset();
    if (sources_)
        sources_->file().drop_cache();
}

void TableCompiler::for_each_image(Range offsets, const Visit& visit)
{
    if (sources_ && sources_->has_code_in(offsets))
        visit(*sources_, 0);
    else
        embedded_.for_each_in(offsets, visit);
}

RuleMap TableCompiler::rules_of(std::uint64_t piece_index)
{
    const auto start = piece_index << CCTRACE_PIECE_SHIFT;
    RuleMap piece({start, start + CCTRACE_PIECE_SIZE});
    bool is_known = sources_ != nullptr;
    for_each_image(piece.window(), [&](Sources& image, std::uint64_t base) {
        image.fill(piece, base);
        is_known = true;
    });
    if (!is_known)
        piece.fill(piece.window(), Rule::unknown_format(format_of(file_.get())));
    return piece;
}

const Rule& TableCompiler::rule_at(std::uint64_t offset)
{
    if (!last_piece_ || !last_piece_->window().contains(offset))
        last_piece_ = rules_of(offset >> CCTRACE_PIECE_SHIFT);
    return last_piece_->at(offset);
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
    const Rule& rule = rule_at(offset);
    const bool lacks_data =
        rule.kind == CCTRACE_RULE_NONE || (rule.flags & CCTRACE_RULE_GUESS) != 0;
    std::string words = rule.words(*registers_);
    if (lacks_data && sources_ && sources_->has_all_data())
        words += Rule::all_data_read;
    return words;
}

bool TableCompiler::is_false_return(std::uint64_t offset)
{
    bool no_call = false;
    for_each_image({offset - 1, offset}, [&](const Sources& image, std::uint64_t base) {
        no_call = !image.follows_call(offset - base);
    });
    if (!no_call)
        return false;
    const Rule& rule = rule_at(offset - 1);
    return rule.kind != CCTRACE_RULE_ROOT && rule.kind != CCTRACE_RULE_SIGNAL &&
           (rule.flags & CCTRACE_RULE_PLANTED) == 0;
}

bool TableCompiler::has_no_frame(std::uint64_t offset)
{
    const cctrace_rule rule = rule_at(offset).encoded(*registers_);
    const bool is_certain = registers_->link ? rule.kind == CCTRACE_RULE_GENERAL && rule.flags == 0
                                             : rule.kind == CCTRACE_RULE_PLAIN;
    return is_certain && rule.cfa_reg == registers_->sp() &&
           rule.cfa_offset == (registers_->link ? 0 : -registers_->plain_ip_offset);
}

bool TableCompiler::is_borne_out(std::uint64_t offset)
{
    const Rule given = rule_at(offset);
    // A null link register is how an ABI marks the root, and a guess has seen where it was put.
    if (registers_->link && given.kind == CCTRACE_RULE_GENERAL &&
        (given.flags == CCTRACE_RULE_GUESS || has_no_frame(offset)))
        return true;
    if (given.kind != CCTRACE_RULE_GENERAL || given.flags != 0)
        return false;
    Rule read{};
    for_each_image({offset, offset + 1}, [&](Sources& image, std::uint64_t base) {
        read = image.read_rule(offset - base);
    });
    const auto place_of_return = [](const Rule& rule) {
        const cctrace_saved& saved = rule.saved[CCTRACE_SLOT_IP];
        return std::tuple(rule.kind, rule.cfa_reg, rule.cfa_scale,
                          rule.flags & CCTRACE_RULE_LOAD_CFA, saved.how,
                          std::int64_t{rule.cfa_offset} + saved.offset);
    };
    return place_of_return(read) == place_of_return(given);
}

} // namespace cctrace
