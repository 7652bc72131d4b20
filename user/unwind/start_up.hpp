// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/code_reader.hpp"
#include "unwind/elf_image.hpp"

namespace cctrace::unwind {

/// The code that the kernel and the loader enter. Tool chains ship it without unwind data: the
/// loader's _start, _init and _fini, and the compiler's own constructor and destructor.
class StartUp {
public:
    explicit StartUp(ElfImage& image);

    void fill(CodeWindow& code, CodeReader& reader) const;

private:
    void add_function(ElfImage& image, std::int64_t tag, std::string_view section);
    void add_array(ElfImage& image, std::int64_t tag, std::int64_t size_tag,
                   std::string_view section);
    void fill_entry(CodeWindow& code) const;

    std::uint64_t entry_;
    bool is_program_;
    std::vector<std::uint64_t> functions_;
};

} // namespace cctrace::unwind
