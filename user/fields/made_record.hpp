// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "fields/field_list.hpp"

namespace cctrace {

/// The raw records of an event that the client makes up, and their format as tracefs would give
/// it. So whatever reads a trace event's fields reads these too.
class MadeRecord {
public:
    /// Adds a field of the name and the type of `like`, and returns its index. A name that is taken
    /// gets `prefix`. The format that `like` is from may give its values names.
    std::size_t add(Field like, std::string_view prefix = "_", std::string_view its_format = {});
    std::size_t add_number(std::string name, std::uint16_t size = 8);
    std::size_t add_text(std::string name);

    [[nodiscard]] std::string format() const;

    /// Begins a record, all zeroes.
    void clear();
    void set(std::size_t field, std::uint64_t number);
    void set(std::size_t field, std::string_view text);
    void copy(std::size_t field, const Field& from, std::span<const std::byte> its_record);
    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

private:
    /// The fields that every trace event has come first.
    static constexpr std::uint16_t common_size = 8;

    std::vector<Field> fields_;
    std::uint16_t size_ = common_size;
    std::string conversions_;
    std::string arguments_;
    std::vector<std::byte> bytes_;
};

} // namespace cctrace
