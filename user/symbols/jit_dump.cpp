// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/jit_dump.hpp"

#include "base/file.hpp"
#include "binary/bytes.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace cctrace {
namespace {

constexpr std::uint64_t most_kept_bytes = 256 << 20;
constexpr std::size_t read_ahead = 256 << 10;
constexpr std::size_t longest_jit_name = 4096;
constexpr std::size_t longest_line_record = 4 << 20;
/// What a record is taken to cost besides its text and its lines.
constexpr std::uint64_t record_cost = 64;

struct FileHead {
    std::uint32_t magic, version, size, machine, padding, pid;
    std::uint64_t time, flags;
};
struct RecordHead {
    std::uint32_t type, size;
    std::uint64_t time;
};
/// Its name follows, and then the code.
struct Load {
    std::uint32_t pid, tid;
    std::uint64_t mapping, address, size, index;
};
struct Move {
    std::uint32_t pid, tid;
    std::uint64_t mapping, old_address, address, size, index;
};

enum RecordType : std::uint32_t { load, move, lines };

} // namespace

bool JitDump::read_header()
{
    constexpr std::uint32_t magic = 0x4a695444;
    constexpr std::uint64_t cycle_counter = 1;
    constexpr std::uint32_t v8_padding = 0xdeadbeef;

    FileHead head{};
    if (read_at(file_.get(), 0, &head, sizeof head) != sizeof head)
        return false;
    is_broken_ = head.magic != magic || head.size < sizeof head;
    position_ = head.size;
    has_our_clock_ = (head.flags & cycle_counter) == 0;
    is_v8_ = head.padding == v8_padding;
    return !is_broken_;
}

void JitDump::refresh()
{
    if (position_ == 0 && !read_header())
        return;
    const std::uint64_t size = FileStamp::of(file_.get()).size;
    for (RecordHead head{}; !is_broken_ && kept_bytes_ < most_kept_bytes; position_ += head.size) {
        // A size of zero is the end, or room that the writer has yet to fill.
        head = value_at<RecordHead>(read(position_, sizeof head), 0);
        if (head.size < sizeof head || position_ + head.size > size)
            break;
        kept_bytes_ += record_cost;
        if (head.type > lines)
            continue;
        const std::size_t wanted = std::min<std::size_t>(
            head.size - sizeof head,
            head.type == lines ? longest_line_record : sizeof(Load) + longest_jit_name);
        const std::string_view body = read(position_ + sizeof head, wanted);
        is_broken_ = !survives([&] { add_record(head.type, head.time, body); });
    }
    std::string().swap(block_);
}

void JitDump::add_record(std::uint32_t type, std::uint64_t time, std::string_view body)
{
    if (type == lines) {
        next_lines_ = body;
        return;
    }
    if (type == move) {
        const auto moved = ByteCursor(body).read<Move>();
        if (const auto found = by_index_.find(moved.index); found != by_index_.end())
            place(moved.address, moved.size, time, found->second);
        return;
    }

    const auto loaded = ByteCursor(body).read<Load>();
    Function& function = functions_.emplace_back();
    function.name = string_at(body, sizeof loaded);
    function.lines =
        read_jit_lines(next_lines_, {loaded.address, loaded.size, function.name, is_v8_});
    for (JitLine& line : function.lines)
        line.file = keep_file(line.file);
    next_lines_.clear();
    kept_bytes_ += function.name.size() + function.lines.size() * sizeof(JitLine) + 2 * record_cost;
    by_index_[loaded.index] = functions_.size() - 1;
    place(loaded.address, loaded.size, time, functions_.size() - 1);
}

std::string_view JitDump::keep_file(std::string_view name)
{
    auto known = files_.find(name);
    if (known == files_.end()) {
        known = files_.emplace(name).first;
        kept_bytes_ += name.size() + record_cost;
    }
    return *known;
}

/// Most records are small, and each read can be a round trip to a server.
std::string_view JitDump::read(std::uint64_t offset, std::size_t size)
{
    if (offset < block_start_ || offset + size > block_start_ + block_.size()) {
        block_start_ = offset;
        block_ = read_at(file_.get(), offset, std::max(size, read_ahead));
    }
    return std::string_view(block_).substr(offset - block_start_, size);
}

void JitDump::place(std::uint64_t start, std::uint64_t size, std::uint64_t time,
                    std::size_t function)
{
    if (size != 0 && size <= UINT32_MAX)
        placements_.at(std::bit_width(size))
            .emplace(start, Placement{size, time, size_++, function});
}

CodeName JitDump::name_in(const Function& function, std::uint64_t start,
                          std::uint64_t address) const
{
    CodeName name{function.name, start, {}};
    const auto next =
        std::ranges::upper_bound(function.lines, address - start, {}, &JitLine::offset);
    if (next != function.lines.begin() && !next[-1].file.empty())
        name.source = {{function.name, std::string(next[-1].file), next[-1].number}};
    return name;
}

std::vector<LaterName> JitDump::history(std::uint64_t address, bool exact) const
{
    const std::uint64_t inside = exact ? address : address - 1;
    std::vector<const std::pair<const std::uint64_t, Placement>*> found;
    for (unsigned width = 0; const auto& by_start : placements_) {
        const std::uint64_t reach = std::min(inside, std::uint64_t{1} << width++);
        for (auto one = by_start.lower_bound(inside - reach), end = by_start.upper_bound(inside);
             one != end; ++one) {
            if (inside - one->first < one->second.size)
                found.push_back(&*one);
        }
    }
    std::ranges::sort(
        found, {}, [](const auto* one) { return std::tuple(one->second.time, one->second.order); });
    if (found.size() > 1 && !has_our_clock_)
        return {};

    std::vector<LaterName> names;
    for (const auto* one : std::span(found).first(std::min(found.size(), longest_history + 1))) {
        const auto& [start, placed] = *one;
        names.push_back({placed.time, names.size() < longest_history
                                          ? name_in(functions_[placed.function], start, inside)
                                          : CodeName{{}, address, {}}});
    }
    return names;
}

} // namespace cctrace
