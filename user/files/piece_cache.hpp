// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace cctrace {

/// Keeps compiled pieces from one recording to the next, in a sparse file for each user whose
/// processes are traced. A piece has one slot there, and takes it from whatever was in it.
///
/// It is only a cache: what fails is a miss.
class PieceCache {
public:
    static constexpr const char* default_folder = "/var/cache/cctrace";
    static constexpr std::uint64_t slot_size = 32 << 10;
    static constexpr std::uint64_t slots = 8192;
    static constexpr std::size_t most_users = 4;

    /// Makes the folder if need be. Throws Error unless it belongs to the caller alone.
    static UniqueFd open_folder(const std::string& path);

    /// Call it before taking the user's rights. Without a usable folder, it holds nothing.
    static PieceCache open(const std::string& folder, uid_t user);

    /// Stands for this program, a file and its debug file, each as it is now. Empty for a file that
    /// could change and keep its key: one without a build id, or one that was written just now.
    static std::string key_of(int file, const std::string& build_id, int debug_file,
                              std::chrono::system_clock::time_point now);

    explicit PieceCache(UniqueFd file = {}) : file_(std::move(file)) {}
    explicit operator bool() const { return bool(file_); }

    [[nodiscard]] std::optional<std::string> find(const std::string& key,
                                                  std::uint32_t index) const;
    void store(const std::string& key, std::uint32_t index, std::string_view piece) const;

private:
    UniqueFd file_;
};

} // namespace cctrace
