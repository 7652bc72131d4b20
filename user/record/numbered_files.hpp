// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/file.hpp"
#include "record/sudo_user.hpp"

#include <deque>
#include <map>

namespace cctrace {

struct Numbering {
    // How much of a recording's finished files stays. The newest always does.
    std::uint64_t files = UINT64_MAX;
    std::uint64_t bytes = UINT64_MAX;
    /// Whether a folder that takes no files is an error at once, and not at the first write.
    bool checks_folder = true;
};

/// The files of one recording, numbered on from any that are there already. Until commit(), they
/// go with this object. Callers name a file by a key of their own.
class NumberedFiles {
public:
    /// Throws Error if no file can be made beside the path.
    NumberedFiles(std::string path, const std::optional<SudoUser>& owner, const Numbering& keep);
    NumberedFiles(const NumberedFiles&) = delete;
    NumberedFiles& operator=(const NumberedFiles&) = delete;
    ~NumberedFiles();

    /// The first write makes the file.
    Written write(std::uint64_t key, std::span<const std::byte> bytes);
    /// Closes a file, deletes the oldest if there are too many, and returns its path.
    std::string finish(std::uint64_t key);
    void commit() { is_committed_ = true; }

private:
    struct Open {
        std::string path;
        UniqueFd fd;
    };

    struct Finished {
        std::string path;
        std::uint64_t inode = 0;
        FileStamp stamp;
    };

    Open create();
    static Finished describe(const std::string& path, int fd);

    std::string path_;
    std::optional<SudoUser> owner_;
    Numbering keep_;
    bool is_committed_ = false;
    std::uint64_t last_number_ = 0;
    std::map<std::uint64_t, Open> open_;
    std::deque<Finished> finished_; ///< only if some are to go
    std::uint64_t finished_bytes_ = 0;
};

} // namespace cctrace
