// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// What must be remembered of a binary to recognise its debug file, and to use that alone.
struct ElfIdentity {
    struct Segment {
        std::uint64_t offset = 0;
        std::uint64_t address = 0;
        std::uint64_t size = 0;
    };

    std::string build_id;
    std::string debug_link; ///< the file name in .gnu_debuglink
    std::uint32_t debug_crc = 0;
    FileStamp stamp;
    std::vector<Segment> segments; ///< the executable ones first

    static ElfIdentity of(const ElfFile& binary);
    /// Text that is not a layout gives no segments, and so no addresses.
    static ElfIdentity parse(std::string build_id, std::string_view layout);
    /// Everything but the build id.
    [[nodiscard]] std::string layout() const;

    [[nodiscard]] std::optional<std::uint64_t> address_of(std::uint64_t offset) const;
    [[nodiscard]] std::optional<std::uint64_t> offset_of(std::uint64_t address) const;

    [[nodiscard]] bool is_binary(const ElfFile& file) const;
    [[nodiscard]] bool is_debug_file(const ElfFile& file) const;
};

} // namespace cctrace
