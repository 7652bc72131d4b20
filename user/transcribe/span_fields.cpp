// SPDX-License-Identifier: GPL-2.0-only
#include "transcribe/span_fields.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

// The first fields of a lock's span, and those of a leak.
enum : std::uint8_t { lock_kind, lock_name };
enum : std::uint8_t { leak_address, leak_bytes, leak_age, leak_exited, leak_site };

/// The kernel marks its bookkeeping with "__", and the text that a system call was pointed to.
bool is_worth_keeping(const Field& field)
{
    return !field.is_common() && field.kind != Field::Kind::other &&
           !(field.is_number() && field.name.starts_with("__"));
}

/// From the flags of lock:contention_begin, and in the words of `perf lock`.
std::string kind_of_lock(std::uint64_t flags)
{
    enum : std::uint8_t { spin = 1, read = 2, write = 4, rt = 8, per_cpu = 16, mutex = 32 };
    const char* const side = (flags & read) != 0 ? ":R" : ":W";
    if ((flags & mutex) != 0)
        return "mutex";
    if ((flags & (read | write)) == 0)
        return (flags & spin) != 0 ? "spinlock" : (flags & rt) != 0 ? "rt-mutex" : "semaphore";
    if ((flags & per_cpu) != 0)
        return std::string("pcpu-sem") + side;
    return std::string((flags & spin) != 0 ? "rwlock"
                       : (flags & rt) != 0 ? "rwlock-rt"
                                           : "rwsem") +
           side;
}

/// "name+0x0/0x20 [module]" becomes "name". A kernel that has no names for data gives a module's
/// variable that of its last function, with an offset past the function's size.
std::string short_symbol(const std::string& text, std::uint64_t address)
{
    const std::size_t plus = text.find('+');
    const std::size_t slash = text.find('/');
    if (plus < slash && slash != std::string::npos &&
        parse_c_number(text.substr(plus + 1, slash - plus - 1)) >=
            parse_c_number(text.substr(slash + 1, text.find(' ') - slash - 1)))
        return fmt::format("{:#x}", address);

    std::string symbol = text.substr(0, text.find_first_of("/ "));
    if (symbol.ends_with("+0x0"))
        symbol.resize(symbol.rfind('+'));
    return symbol;
}

} // namespace

SpanFields::SpanFields(const SpanTable& table, const SpanTable::Edge& begin) : table_(table)
{
    if (table.holds_memory()) {
        record_.add({.name = "address", .kind = Field::Kind::pointer, .size = 8});
        for (const char* name : {"bytes", "age", "exited", "site"})
            record_.add_number(name);
        return;
    }
    if (table.kind == CCTRACE_SPANS_LOCK) {
        record_.add_text("kind");
        record_.add_text("lock");
    }
    begin_ = add_all(begin.format, "begin_");
    if (!table.ends.empty())
        first_end_ = add_all(table.ends.begin()->second.format, "end_");
    open_ = record_.add_number("open", 1);
}

std::vector<SpanFields::Copy> SpanFields::add_all(const std::string& format,
                                                  std::string_view prefix)
{
    std::vector<Copy> copies;
    for (const Field& field : fields_of(format)) {
        if (is_worth_keeping(field))
            copies.push_back({field, record_.add(field, prefix, format)});
    }
    return copies;
}

/// A table's ends have the same fields, but not at the same offsets.
const std::vector<SpanFields::Copy>& SpanFields::copies_from_end(std::uint32_t event)
{
    const auto [entry, is_new] = ends_.try_emplace(event);
    if (const auto end = table_.ends.find(event); is_new && end != table_.ends.end()) {
        const std::vector<Field> fields = fields_of(end->second.format);
        for (const Copy& copy : first_end_) {
            if (const Field* field = find_field(fields, copy.from.name))
                entry->second.push_back({*field, copy.to});
        }
    }
    return entry->second;
}

void SpanFields::describe_lock(std::span<const std::byte> begin, const NameKernelAddress& name)
{
    for (const Copy& copy : begin_) {
        if (copy.from.name == "flags")
            record_.set(lock_kind, kind_of_lock(copy.from.bits_in(begin)));
        if (copy.from.name == "lock_addr") {
            const std::uint64_t address = copy.from.bits_in(begin);
            record_.set(lock_name, short_symbol(name(address), address));
        }
    }
}

std::span<const std::byte> SpanFields::of_span(const cctrace_span& span,
                                               const NameKernelAddress& name)
{
    const std::span begin(reinterpret_cast<const std::byte*>(&span + 1), span.begin_size);
    const std::span end(begin.data() + begin.size(), span.end_size);

    record_.clear();
    if (table_.kind == CCTRACE_SPANS_LOCK)
        describe_lock(begin, name);
    for (const Copy& copy : begin_)
        record_.copy(copy.to, copy.from, begin);
    for (const Copy& copy : end.empty() ? first_end_ : copies_from_end(span.end_event))
        record_.copy(copy.to, copy.from, end);
    record_.set(open_, (span.record.flags & CCTRACE_RECORD_F_OPEN) != 0 ? 1 : 0);
    return record_.bytes();
}

std::span<const std::byte> SpanFields::of_leak(const cctrace_span& span, std::uint32_t site)
{
    record_.clear();
    record_.set(leak_address, span.key);
    record_.set(leak_bytes, span.bytes);
    record_.set(leak_age, span.end - span.begin);
    record_.set(leak_exited, (span.record.flags & CCTRACE_RECORD_F_EXITED) != 0 ? 1 : 0);
    record_.set(leak_site, site);
    return record_.bytes();
}

} // namespace cctrace
