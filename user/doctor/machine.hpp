// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/file.hpp"
#include "session/control.hpp"

namespace cctrace {

/// What the checks look at: a kernel, its module's answer, and the files under a root directory.
struct Machine {
    std::string root;
    std::string release;
    std::optional<ModuleInfo> module;
    int module_error = 0; ///< why there is no answer, as in ModuleError

    static Machine current();

    [[nodiscard]] bool has(const std::string& path) const
    {
        return ::access((root + path).c_str(), F_OK) == 0;
    }
    /// Empty if it cannot be read.
    [[nodiscard]] std::string read(const std::string& path) const
    {
        return read_file(root + path).value_or("");
    }
    /// The text of the kernel's configuration, from wherever distributions put it. May be empty.
    [[nodiscard]] std::string kernel_config() const;
};

} // namespace cctrace
