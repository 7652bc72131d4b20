// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/code_window.hpp"
#include "unwind/elf_image.hpp"

namespace cctrace::unwind {

/// The table that Go's runtime (1.18 and later) walks its own stacks with. It gives the size of the
/// frame at each instruction, and stripping leaves it in place. The image must outlive it.
class GoTable {
public:
    /// Any other file gives an empty table.
    explicit GoTable(ElfImage& image);

    /// Fills the gaps of `code`.
    void fill(CodeWindow& code);

private:
    struct Header {
        std::uint32_t magic;
        std::uint32_t sizes;
        std::uint64_t functions, files, text;
        /// From the header.
        std::uint64_t names_at, units_at, files_at, values_at, functions_at;
    };
    class Function;

    std::optional<std::uint64_t> find_header();
    std::uint64_t start_of(std::uint64_t index);
    std::uint64_t info_of(std::uint64_t index);

    ElfImage& image_;
    std::uint64_t address_ = 0;
    Header header_{};
};

} // namespace cctrace::unwind
