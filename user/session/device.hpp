// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"
#include "recording/model.hpp"

#include <uapi/cctrace.h>

#include <optional>
#include <span>
#include <string>

namespace cctrace {

/// Whose rights it takes to read a file.
struct Rights {
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::vector<std::uint32_t> groups;
    std::uint32_t user_ns = 0; ///< not 0 if its file system belongs to another one

    bool operator==(const Rights&) const = default;
};

/// Something that holds user code, as the module hands it over.
struct CodeFile {
    FileKind kind = FileKind::elf;
    std::string path = "[unknown]";
    /// O_PATH, of the ELF image, or for JIT code of a folder. Empty if it has changed or is gone.
    UniqueFd fd;
    std::string perf_map{};     ///< JIT: the way from that folder to the perf map
    std::uint64_t base = 0;     ///< JIT: the address of offset 0
    std::uint32_t jit_dump = 0; ///< JIT: the id of its jitdump file, if it has mapped one
    Rights rights{};
    std::uint32_t file_system = 0;
};

/// An open /dev/cctrace, which is one session. Any thread may use it.
class Device {
public:
    /// Loads the module if it is installed and not loaded. Throws Error.
    Device();

    [[nodiscard]] int fd() const { return fd_.get(); }

    /// It asks no file system, and never fails: it gives less.
    [[nodiscard]] CodeFile locate(std::uint32_t id) const;
    [[nodiscard]] UniqueFd open_user_ns(std::uint32_t id) const;
    /// Whether what has just been read from a file may not be the code that ran.
    [[nodiscard]] bool has_changed(std::uint32_t id) const;
    void release(cctrace_file_release file) const;
    /// The id that frames in this file will have.
    [[nodiscard]] std::optional<std::uint32_t> add_file(int file) const;

    /// The next piece that a walk needs, if any.
    [[nodiscard]] std::optional<cctrace_piece_id> wanted_piece() const;
    /// Returns 0, or the errno.
    [[nodiscard]] int upload(cctrace_piece_id id, std::span<const std::byte> piece) const;

    /// Says that a file is an interpreter. A session without CCTRACE_F_RUNTIMES does not listen.
    void add_runtime(const cctrace_runtime& runtime) const;

    /// Answers for all the missing pieces of a file.
    void refuse(std::uint32_t id) const;
    /// Makes the module stop waiting for pieces and for tasks.
    void hurry() const;

    /// The text of struct cctrace_symbol.
    [[nodiscard]] std::string kernel_symbol(std::uint64_t address) const;

private:
    UniqueFd fd_;
};

} // namespace cctrace
