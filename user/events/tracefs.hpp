// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// The kernel's tracing directory. Paths are relative to it.
class Tracefs {
public:
    explicit Tracefs(std::string directory);

    /// The one that is mounted, if any, on the system whose root directory is `root`.
    static std::optional<Tracefs> find(const std::string& root = "");
    /// This system's, mounted now if need be. Throws if it cannot be had or read.
    static Tracefs mount();

    [[nodiscard]] const std::string& directory() const { return directory_; }

    /// Nothing, with errno set, if the file cannot be read.
    [[nodiscard]] std::optional<std::string> read(std::string_view path) const;
    /// Returns 0 or an error number.
    [[nodiscard]] int append(std::string_view path, std::string_view line) const;

    /// The sorted "system:event" names in the systems that match a glob.
    [[nodiscard]] std::vector<std::string> events(const std::string& systems = "*") const;

private:
    std::string directory_;
};

} // namespace cctrace
