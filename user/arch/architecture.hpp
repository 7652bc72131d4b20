// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/go_table.hpp"
#include "binary/start_up.hpp"
#include "table/code_window.hpp"

#include <functional>
#include <memory>
#include <optional>

namespace cctrace {

/// Finds rules for the code of one window by reading its instructions.
class InstructionReader {
public:
    virtual ~InstructionReader() = default;

    /// Gives certain rules to the code of tool chains and C libraries whose unwind data is missing
    /// or wrong: PLTs, start-up code, thread starts, signal returns and context switches.
    virtual void read_known_code(const StartUp& start_up) = 0;
    /// Guesses rules for a gap in which nothing says where functions start.
    virtual void guess_functions(Range gap) = 0;
};

/// A frame address that depends on the place in a PLT entry: sp plus `offset`, and a word more
/// from byte `pushed_at` on.
struct PltFormula {
    std::uint8_t entry_size;
    std::uint8_t offset;
    std::uint8_t pushed_at;
};

/// What a PLT stub does: it jumps through a GOT slot, or hands the loader a relocation's index.
struct PltJump {
    std::size_t size = 0;
    std::uint64_t slot = 0;
    std::optional<int> index;
};

/// An instruction that returns, or that may leave its function in another way.
struct Departure {
    std::uint64_t address = 0;
    bool returns = false;
    std::uint64_t target = 0; ///< zero if it is not in the instruction
};

/// Gives the number that follows "@+" to fetch a variable.
using LocateSymbol = std::function<std::optional<std::uint64_t>(std::string_view name)>;

/// All that a port of the client supplies. Its code goes in a folder beside this file, must build
/// on any host, and is listed in architecture.cpp. kmod/arch/port.h is the module's counterpart.
struct Architecture {
    std::string_view name;    ///< as uname gives it
    std::string_view triplet; ///< Debian's folder of libraries
    std::uint16_t elf_machine;
    Registers registers;

    // For unwind tables.
    /// From sp in the signal trampoline to the interrupted sp and ip.
    std::uint64_t signal_sp_offset, signal_ip_offset;
    /// The length of one unit of padding at the start of `code`, or zero.
    std::size_t (*filler_length)(ByteView code);
    /// Whether a function makes a frame although its FDE gives it `rule` throughout.
    bool (*overlooks_frame)(const Rule& rule, const CodeWindow& code, std::uint64_t start);
    /// Is shown each function that has just got its rules from an FDE.
    void (*correct_function)(CodeWindow& code, Range function);
    std::optional<PltFormula> (*match_plt_expression)(ByteView dwarf_expression);
    /// Throws BadData.
    void (*fill_go_function)(const GoTable& table, const GoTable::Function& function,
                             CodeWindow& code);
    std::unique_ptr<InstructionReader> (*make_reader)(CodeWindow& code);
    /// If a call or a system call ends at `address`: its target, or zero if that is not in the
    /// instruction. Throws BadData.
    std::optional<std::uint64_t> (*call_before)(const ElfFile& file, std::uint64_t address);

    // For names.
    std::uint32_t jump_slot_relocation, glob_dat_relocation, irelative_relocation;
    std::optional<PltJump> (*decode_plt_stub)(std::string_view code, std::uint64_t address);
    /// Where the short function that ends at `end` leads, if it is no more than a jump.
    std::optional<std::uint64_t> (*jump_target)(std::string_view code, std::uint64_t end);
    /// How much of `code` can belong to the function that starts it, for a symbol without a size.
    std::size_t (*function_length)(ByteView code);

    // For probes. These speak the kernel's language for fetching arguments.
    /// Where a function has an argument at its entry; they count from 1.
    std::string (*fetch_argument)(unsigned number);
    /// Those of the function that is `code`. Throws BadData if that holds more than instructions.
    std::vector<Departure> (*departures)(ByteView code, std::uint64_t address);
    /// Where a USDT marker's operand is. Nothing if the kernel cannot fetch it.
    std::optional<std::string> (*fetch_operand)(std::string_view operand,
                                                const LocateSymbol& locate);
};

/// Null for a file of any other machine.
const Architecture* architecture_of(const ElfFile& file);

/// Throws Error on a machine that has no port.
const Architecture& host_architecture();

} // namespace cctrace
