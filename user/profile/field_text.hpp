// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "fields/field_list.hpp"
#include "profile/fields.hpp"

namespace cctrace {

/// Shows one field of an event alone: a size in decimal, a pointer in hexadecimal, and an errno, a
/// function, a constant or a set of flags by name. It borrows `addresses`.
class FieldText {
public:
    FieldText(const Event& event, Field field, const KernelAddresses& addresses);

    /// Escaped, and never empty.
    std::string of(std::span<const std::byte> record);

private:
    std::string of_number(std::span<const std::byte> record);

    Field field_;
    const KernelAddresses& addresses_;
    /// Prints the field as the kernel does, if the kernel gives its values names.
    std::optional<FieldDecoder> namer_;
    std::map<std::int64_t, std::string> names_;
};

} // namespace cctrace
