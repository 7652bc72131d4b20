// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <string>
#include <string_view>

namespace cctrace {

/// Runs a line of shell and returns its standard output. Throws unless it succeeds.
std::string shell(const std::string& command);

/// A temporary directory, removed with all that it holds.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const std::string& path() const { return path_; }
    std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }

    /// Both make the file and its directories if need be.
    void write(std::string_view name, std::string_view bytes) const;
    void append(std::string_view name, std::string_view bytes) const;

    /// shell(), in this directory.
    std::string run(const std::string& command) const;

private:
    std::string path_;
};

} // namespace cctrace
