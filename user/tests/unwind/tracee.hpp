// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "compiled_file.hpp"
#include "host_reader.hpp"
#include "machine.hpp"
#include "runtimes/interpreter.hpp"
#include "unwind/walk.h"

#include <elfutils/libdwfl.h>

#include <array>
#include <map>

namespace cctrace::test {

using Addresses = std::vector<std::uint64_t>;

struct Walk {
    Addresses addresses;
    /// The same, but one less for a return address: what to look a name up by.
    Addresses sites;
    cctrace_ending ending = CCTRACE_ENDING_NONE;
    bool guessed = false;
    bool guessed_further = false; ///< beyond the caller of the first frame
    /// The frames of an interpreter, as "function:line ".
    std::string interpreted;
};

/// The memory and code of a process that is stopped under ptrace, and two unwinders for it.
class Tracee : cct_stack, cct_code {
public:
    explicit Tracee(pid_t pid);

    struct Mapping {
        std::uint64_t start, end, offset;
        bool executable;
        std::string path;
        bool operator==(const Mapping&) const = default;
    };
    /// To be called after each system call.
    void read_mappings();
    [[nodiscard]] const Mapping* mapping_at(std::uint64_t address) const;
    /// Returns how many bytes there were.
    std::size_t read(std::uint64_t address, void* to, std::size_t size) const;
    [[nodiscard]] std::uint64_t word_at(std::uint64_t address) const;

    Walk walk(const cct_user_regs& regs, bool cached);
    Addresses walk_with_libdwfl(pid_t thread);

    /// The symbol that covers an address, or else the name of its file.
    std::string name_of(std::uint64_t address);
    /// File, offset and rule, for the message of a failure.
    std::string describe(std::uint64_t address);

private:
    static bool slide_to(cct_stack* stack, __u64 address);
    static void find_place(cct_code* code, __u64 address, cct_place* place);
    static const cct_interpreted* read_interpreter(cct_code* code, __u64 frame, __u64 address);
    const Interpreter& interpreter_in(const Mapping& mapping);
    CompiledFile& table_of(const Mapping& mapping);
    Dwfl* dwfl();

    pid_t pid_;
    UniqueFd memory_;
    std::vector<Mapping> mappings_;
    /// A frame's file id is an index into these.
    std::vector<Mapping> code_;
    std::map<std::string, CompiledFile> tables_;
    std::map<std::string, Interpreter> interpreters_;
    HostReader reader_;
    std::array<std::uint8_t, 8192> window_{};
    std::unique_ptr<cct_rule_cache> cache_ = std::make_unique<cct_rule_cache>();
    std::unique_ptr<cct_chain_memory> chains_ = std::make_unique<cct_chain_memory>();
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{nullptr, dwfl_end};
};

} // namespace cctrace::test
