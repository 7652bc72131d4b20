// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cctrace::test {

/// How the compiled rules of some files compare with the rows that libdw finds in .eh_frame.
struct LibdwCheck {
    std::uint64_t files = 0;
    std::uint64_t rows = 0;
    /// The rows that libdw rejects, and so cannot judge.
    std::uint64_t unreadable = 0;
    /// By reason: rows that no rule expresses, and rows that the compiler replaces on purpose.
    std::map<std::string, std::uint64_t> inexpressible;
    std::map<std::string, std::uint64_t> corrected;
    std::vector<std::string> mismatches;

    /// Takes one step from the same made-up registers and memory with libdw's row and with the
    /// walker, at each address where either rule changes. Ignores all but linked files of its
    /// machine.
    void add_file(const std::string& path);

    [[nodiscard]] std::uint64_t inexpressible_rows() const;
    /// No mismatch, and under 0.01% of the rows inexpressible.
    [[nodiscard]] bool passes() const;
    [[nodiscard]] std::string summary() const;
};

} // namespace cctrace::test
