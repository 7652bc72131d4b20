// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// One field of a trace event's raw record.
struct Field {
    enum class Kind : std::uint8_t { number, pointer, chars, data_loc, rel_loc, other };

    std::string name;
    Kind kind = Kind::other;
    std::uint16_t offset = 0;
    std::uint16_t size = 0;
    bool is_signed = false;

    [[nodiscard]] bool is_number() const { return kind == Kind::number || kind == Kind::pointer; }
    /// Whether every event has it.
    [[nodiscard]] bool is_common() const { return name.starts_with("common_"); }

    // Each gives as much as the record holds.
    [[nodiscard]] std::span<const std::byte> bytes_in(std::span<const std::byte> record) const;
    /// Without its sign.
    [[nodiscard]] std::uint64_t bits_in(std::span<const std::byte> record) const;
    [[nodiscard]] std::string_view text_in(std::span<const std::byte> record) const;
};

/// The fields in a format file of tracefs. A line that makes no sense is passed over.
std::vector<Field> fields_of(std::string_view format);

/// The names of an event's own fields.
std::vector<std::string> names_of(const std::vector<Field>& fields);

/// Null if there is none.
const Field* find_field(const std::vector<Field>& fields, std::string_view name);

/// The call in a print format that names the values of a field, or nothing.
std::string_view naming_call(std::string_view format, const std::string& field);

} // namespace cctrace
