// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <functional>

namespace cctrace {

/// The table that Go's runtime (1.18 and later) walks its own stacks with. It has each function's
/// name and frame sizes, and stripping leaves it in place. The file must outlive it.
class GoTable {
public:
    struct Function {
        Range code;
        std::uint32_t name = 0;        ///< an offset in names()
        std::uint32_t frame_sizes = 0; ///< zero for the C code that cgo links in
        bool outermost = false;
        bool writes_sp = false;
    };

    /// Any other file gives an empty table.
    explicit GoTable(const ElfFile& file);

    [[nodiscard]] const ElfFile& file() const { return file_; }
    [[nodiscard]] std::uint64_t size() const { return header_.functions; }
    /// Not empty if the file has a table that cannot be read: its format, and Go's version.
    [[nodiscard]] const std::string& problem() const { return problem_; }
    /// All names, which the file then keeps in memory.
    [[nodiscard]] std::string_view names() const;

    // These throw BadData.
    /// With an index of size(), where the last function ends.
    [[nodiscard]] std::uint64_t start_of(std::uint64_t index) const;
    [[nodiscard]] Function at(std::uint64_t index) const;
    /// It looks at every function.
    [[nodiscard]] std::optional<Function> find(std::string_view name) const;
    /// Enough of its name to tell the runtime's functions apart.
    [[nodiscard]] std::string short_name(const Function& function) const;
    /// Visits each run of instructions before `end` with the bytes that the function has pushed.
    void for_each_frame_size(const Function& function, std::uint64_t end,
                             const std::function<void(Range, std::int32_t)>& visit) const;

private:
    struct Header {
        std::uint32_t magic;
        std::uint16_t padding;
        std::uint8_t instruction_size, pointer_size;
        std::uint64_t functions, files, text;
        /// From the header.
        std::uint64_t names_at, units_at, files_at, values_at, functions_at;

        [[nodiscard]] bool is_plausible() const;
    };

    [[nodiscard]] std::optional<std::uint64_t> find_header() const;
    bool read_header();
    [[nodiscard]] std::uint64_t info_of(std::uint64_t index) const;

    const ElfFile& file_;
    std::uint64_t address_ = 0;
    Header header_{};
    std::string problem_;
};

} // namespace cctrace
