// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/bytes.hpp"
#include "table/rule_map.hpp"

namespace cctrace {

/// Machine code to look for, written in hex: "48 8b ?? 24". It starts with a known byte.
class Pattern {
public:
    Pattern(const char* text); // NOLINT: implicit, so that patterns read as literals

    [[nodiscard]] std::size_t size() const { return bytes_.size(); }
    [[nodiscard]] bool starts(ByteView code) const;
    /// The bytes before the first wildcard.
    [[nodiscard]] ByteView prefix() const { return ByteView(bytes_).first(prefix_size_); }

private:
    Bytes bytes_;
    Bytes masks_;
    std::size_t prefix_size_ = 0;
};

/// A stretch of one executable segment: its bytes, and the rules found for them so far.
struct CodeWindow {
    Bytes bytes;
    RuleMap rules;
    std::size_t (*filler_length)(ByteView code); ///< the architecture's

    /// The code from `address` to the end of the window; empty outside it.
    [[nodiscard]] ByteView from(std::uint64_t address) const;

    [[nodiscard]] bool has(std::uint64_t address, const Pattern& pattern) const
    {
        return pattern.starts(from(address));
    }
    [[nodiscard]] std::vector<std::uint64_t> find_all(const Pattern& pattern) const;

    [[nodiscard]] std::uint64_t skip_filler(std::uint64_t address) const;
    /// The ranges without a rule, less the filler that they start with.
    [[nodiscard]] std::vector<Range> uncovered() const;
};

} // namespace cctrace
