// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/code_name.hpp"
#include "base/unique_fd.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace cctrace {

/// The names that a runtime gives its generated code in /tmp/perf-PID.map.
///
/// The file is untrusted: what is not a regular file is not opened, lines that make no sense are
/// skipped, time and memory are bounded, and nothing throws. For one thread at a time.
class PerfMap {
public:
    /// `path` leads from the folder `root` (O_PATH will do) to the map, and never out of it.
    PerfMap(UniqueFd root, std::string path);

    /// Reads the lines that were added, also if the file has since been deleted, rewritten or
    /// replaced. Returns whether there are new names.
    bool refresh();

    /// Grows with each new name.
    [[nodiscard]] std::size_t name_bytes() const { return names_.size(); }

    /// Whether refresh() has found the file.
    [[nodiscard]] bool found() const { return static_cast<bool>(file_); }

    /// From the latest line that covers the address, or the byte before it unless `exact`.
    [[nodiscard]] CodeName name(std::uint64_t address, bool exact) const;

private:
    struct Code {
        std::uint64_t end;
        std::uint64_t function_start;
        std::uint32_t name_offset;
        std::uint32_t name_size;
    };

    [[nodiscard]] bool exhausted() const;
    void read_new_lines();
    void rewind();
    void consume(std::string_view text);
    void add_line(std::string_view line);
    void insert(std::uint64_t start, const Code& code);

    UniqueFd root_;
    std::string path_;
    UniqueFd file_;
    std::uint64_t position_ = 0;
    std::uint64_t bytes_read_ = 0;
    std::uint64_t lines_ = 0;
    std::uint64_t bad_lines_ = 0;
    std::string last_bytes_; ///< the ones just before `position_`
    std::string open_line_;
    std::string names_;
    std::map<std::uint64_t, Code> code_; ///< disjoint, by start
};

} // namespace cctrace
