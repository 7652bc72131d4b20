// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/dwarf_row.hpp"
#include "unwind/rule_map.hpp"

namespace cctrace::unwind {

/// Reads a pointer in one of .eh_frame's encodings. `base` is the address of the cursor's data.
std::uint64_t read_encoded(ByteCursor& cursor, std::uint8_t encoding, std::uint64_t base);

/// What the FDEs of one CIE have in common.
struct Cie {
    std::uint64_t code_factor = 1;
    std::uint64_t data_factor = 1;
    std::uint8_t pointer_encoding = 0;
    bool has_augmentation_data = false;
    DwarfRow first_row;
};

/// Runs the initial instructions of a CIE on its first row.
void run_cie_program(Cie& cie, ByteView program);

/// Runs an FDE's instructions, which lie at `program_address`, and fills the gaps that `map` has in
/// `code` with the rows. From a bad instruction on, the rows are unsupported rules that name it.
void run_fde_program(const Cie& cie, ByteView program, std::uint64_t program_address, Range code,
                     const char* origin, RuleMap& map);

} // namespace cctrace::unwind
