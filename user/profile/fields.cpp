// SPDX-License-Identifier: GPL-2.0-only
#include "profile/fields.hpp"

#include "base/text.hpp"
#include "profile/crash_guard.hpp"
#include "profile/display.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

extern "C" {
#include <event-parse.h>
}

namespace cctrace {
namespace {

/// libtraceevent trusts the offset and the length, of 16 bits each, that locate a dynamic field
/// relative to another. In a buffer of this size they stay inside.
constexpr std::size_t padded_size = 3 * max_fields_size + 1;

char* resolve_function(void* addresses, unsigned long long* address, char** module)
{
    const auto* function = static_cast<const KernelAddresses*>(addresses)->find(*address);
    if (function == nullptr)
        return nullptr;
    *address = function->start;
    *module = nullptr;
    return const_cast<char*>(function->name.c_str());
}

std::vector<const tep_format_field*> list(const tep_format_field* first)
{
    std::vector<const tep_format_field*> fields;
    for (; first != nullptr; first = first->next)
        fields.push_back(first);
    return fields;
}

bool lies_in_record(const tep_format_field* field)
{
    return field->offset >= 0 && field->size >= 0 &&
           std::size_t(field->offset) + std::size_t(field->size) <= max_fields_size;
}

bool is_number(const tep_format_field* field)
{
    return (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) == 0 && field->size <= 8 &&
           std::has_single_bit(unsigned(field->size));
}

/// Whether a conversion has a width or a precision that could pad one field to gigabytes.
bool pads_without_bound(std::string_view format)
{
    for (std::size_t at = 0; (at = format.find('%', at)) != std::string_view::npos;) {
        const std::size_t end =
            std::min(format.find_first_not_of("#+-.*0123456789hlLzZ", ++at), format.size() - 1);
        const std::string_view size = format.substr(at, end - at);
        // These two give the length of a string or of a buffer.
        if ((size == ".*" && format[end] == 's') || (size == "*" && format[end] == 'p'))
            continue;
        const auto is_digit = [](char one) { return one >= '0' && one <= '9'; };
        if (size.find('*') != std::string_view::npos || std::ranges::count_if(size, is_digit) > 4)
            return true;
    }
    return false;
}

} // namespace

std::int64_t NumberField::read(std::span<const std::byte> record) const
{
    if (size == 0 || offset + size > record.size())
        return 0;
    std::uint64_t value = 0;
    std::memcpy(&value, &record[offset], size);
    const std::size_t unused = 64 - 8 * size;
    return is_signed ? std::int64_t(value << unused) >> unused : std::int64_t(value);
}

KernelAddresses::KernelAddresses(const Recording& recording)
{
    for (LocationId id = 0; id < recording.locations().size(); ++id) {
        const Location& location = recording.locations()[id];
        const CodeName& name = recording.name(id);
        if (is_kernel(recording.files()[location.file].kind) && !name.symbol.empty()) {
            functions_.try_emplace(location.address, Function{name.symbol, name.start});
            functions_.insert_or_assign(name.start, Function{name.symbol, name.start});
        }
    }
}

const KernelAddresses::Function* KernelAddresses::find(std::uint64_t address) const
{
    const auto found = functions_.find(address);
    return found == functions_.end() ? nullptr : &found->second;
}

struct FieldDecoder::Parser {
    Parser()
    {
        if (!tep)
            throw std::bad_alloc();
        tep_set_loglevel(TEP_LOG_NONE);
        tep_set_long_size(tep.get(), sizeof(std::uint64_t));
        trace_seq_init(&output);
    }
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;
    ~Parser() { trace_seq_destroy(&output); }

    void parse(std::string_view format)
    {
        tep_parse_format(tep.get(), &event, format.data(), format.size(), "");
        if (event != nullptr &&
            !(std::ranges::all_of(list(event->format.fields), lies_in_record) &&
              std::ranges::all_of(list(event->format.common_fields), lies_in_record)))
            event = nullptr;
    }

    /// libtraceevent's parser crashes on some formats, so a child process goes first.
    bool parse_if_harmless(std::string_view format)
    {
        if (!pads_without_bound(format) && survives_in_child([&] { Parser().parse(format); }))
            parse(format);
        return event != nullptr;
    }

    std::string print(std::span<const std::byte> fields)
    {
        // Shared, or a recording of every tracepoint would hold thousands.
        static const std::span<std::byte> padded = fenced_buffer(padded_size);
        std::ranges::copy(fields, padded.begin());
        const auto id = static_cast<std::uint16_t>(event->id);
        std::memcpy(padded.data(), &id, sizeof(id));

        tep_record record{};
        record.data = padded.data();
        record.size = static_cast<int>(fields.size());
        const auto as_the_kernel = [&] {
            trace_seq_reset(&output);
            tep_print_event(tep.get(), &output, &record, "%s", TEP_PRINT_INFO);
        };
        const auto as_a_list = [&] {
            trace_seq_reset(&output);
            tep_print_fields(&output, record.data, record.size, event);
        };
        // A format may divide by a field, or take a length from one.
        if ((event->flags & TEP_EVENT_FL_FAILED) != 0 || !survives_faults(as_the_kernel))
            survives_faults(as_a_list);
        std::fill_n(padded.begin(), fields.size(), std::byte{});

        return escape(trim({output.buffer, output.len}, " \n"));
    }

    std::unique_ptr<tep_handle, decltype(&tep_free)> tep{tep_alloc(), tep_free};
    tep_event* event = nullptr;
    trace_seq output{};
};

FieldDecoder::FieldDecoder(const Event& event, const KernelAddresses* addresses)
{
    if (event.format.empty())
        return;
    parser_ = std::make_unique<Parser>();
    if (addresses != nullptr)
        tep_set_function_resolver(parser_->tep.get(), resolve_function,
                                  const_cast<KernelAddresses*>(addresses));
    // Without its way of printing, a format still gives NAME=VALUE for each field.
    const std::string_view format = event.format;
    if (!parser_->parse_if_harmless(format) &&
        !parser_->parse_if_harmless(format.substr(0, format.find("print fmt:"))))
        parser_.reset();
}

FieldDecoder::FieldDecoder(FieldDecoder&&) noexcept = default;
FieldDecoder::~FieldDecoder() = default;

std::string FieldDecoder::text(std::span<const std::byte> record) const
{
    if (!parser_ || record.empty())
        return {};
    return parser_->print(record.first(std::min(record.size(), max_fields_size)));
}

std::optional<NumberField> FieldDecoder::number(std::string_view name) const
{
    if (!parser_)
        return std::nullopt;
    const tep_format_field* field = tep_find_any_field(parser_->event, std::string(name).c_str());
    if (field == nullptr || !is_number(field))
        return std::nullopt;
    return NumberField{std::size_t(field->offset), std::size_t(field->size),
                       (field->flags & TEP_FIELD_IS_SIGNED) != 0};
}

std::vector<std::string> FieldDecoder::number_names() const
{
    std::vector<std::string> names;
    for (const tep_format_field* field : list(parser_ ? parser_->event->format.fields : nullptr)) {
        if (is_number(field))
            names.emplace_back(field->name);
    }
    return names;
}

} // namespace cctrace
