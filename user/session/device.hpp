// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "recording/model.hpp"

#include <uapi/cctrace.h>

#include <optional>
#include <span>
#include <string>

namespace cctrace {

/// Something that holds user code, as the module hands it over.
struct CodeFile {
    FileKind kind = FileKind::elf;
    std::string path = "[unknown]";
    /// The ELF image, or for JIT code a folder. Empty if it has changed or is unreadable.
    UniqueFd fd;
    std::string perf_map{}; ///< JIT: the way from that folder to the perf map
    std::uint64_t base = 0; ///< JIT: the address of offset 0
};

/// An open /dev/cctrace, which is one session. Any thread may use it.
class Device {
public:
    /// Loads the module if it is installed and not loaded. Throws Error.
    Device();

    [[nodiscard]] int fd() const { return fd_.get(); }

    /// Opens the file with this id anew. It never fails: it gives less.
    [[nodiscard]] CodeFile open_file(std::uint32_t id) const;
    /// The id that frames in this file will have.
    [[nodiscard]] std::optional<std::uint32_t> add_file(int file) const;

    /// The next piece that a walk needs, if any.
    [[nodiscard]] std::optional<cctrace_piece_id> wanted_piece() const;
    /// Returns 0, or the errno.
    [[nodiscard]] int upload(cctrace_piece_id id, std::span<const std::byte> piece) const;

    /// The text of struct cctrace_symbol.
    [[nodiscard]] std::string kernel_symbol(std::uint64_t address) const;

private:
    UniqueFd fd_;
};

} // namespace cctrace
