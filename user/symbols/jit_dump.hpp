// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "base/unique_fd.hpp"
#include "symbols/jit_lines.hpp"

#include <array>
#include <map>
#include <set>
#include <string_view>

namespace cctrace {

/// The names and source lines that a runtime gives its generated code in jit-PID.dump, and when
/// each piece of code came to its address.
///
/// The file is untrusted: reading stops at a record that makes no sense, time and memory are
/// bounded, and nothing throws. For one thread at a time.
class JitDump {
public:
    /// An address that is used more often has no name from then on.
    static constexpr std::size_t longest_history = 1024;

    explicit JitDump(UniqueFd file) : file_(std::move(file)) {}

    /// Reads the whole records that were added.
    void refresh();

    /// Grows with each piece of code that is loaded or moved.
    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// What has been at the address, or the byte before it unless `exact`, oldest first.
    [[nodiscard]] std::vector<LaterName> history(std::uint64_t address, bool exact) const;

private:
    struct Function {
        std::string name;
        std::vector<JitLine> lines;
    };
    struct Placement {
        std::uint64_t size;
        std::uint64_t time;
        std::uint64_t order;
        std::size_t function;
    };

    bool read_header();
    void add_record(std::uint32_t type, std::uint64_t time, std::string_view body);
    std::string_view keep_file(std::string_view name);
    std::string_view read(std::uint64_t offset, std::size_t size);
    void place(std::uint64_t start, std::uint64_t size, std::uint64_t time, std::size_t function);
    [[nodiscard]] CodeName name_in(const Function& function, std::uint64_t start,
                                   std::uint64_t address) const;

    UniqueFd file_;
    std::uint64_t position_ = 0;
    std::uint64_t kept_bytes_ = 0;
    std::uint64_t size_ = 0;
    std::uint64_t block_start_ = 0;
    std::string block_;
    bool is_v8_ = false;
    bool has_our_clock_ = true;
    bool is_broken_ = false;

    std::vector<Function> functions_;
    std::map<std::uint64_t, std::size_t> by_index_;
    std::set<std::string, std::less<>> files_;
    std::string next_lines_; ///< their record comes just before that of their code
    /// By the bit width of their size and then by start, so that a search need not look far back.
    std::array<std::multimap<std::uint64_t, Placement>, 33> placements_;
};

} // namespace cctrace
