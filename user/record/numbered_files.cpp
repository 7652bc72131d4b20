// SPDX-License-Identifier: GPL-2.0-only
#include "record/numbered_files.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "record/output_path.hpp"
#include "recording/series.hpp"
#include "recording/writer.hpp"

#include <sys/stat.h>

namespace cctrace {

NumberedFiles::NumberedFiles(std::string path, const std::optional<SudoUser>& owner,
                             const Numbering& keep)
    : path_(std::move(path)), owner_(owner), keep_(keep)
{
    struct stat status{};
    const bool exists = ::stat(path_.c_str(), &status) == 0;
    if ((exists && S_ISDIR(status.st_mode)) || path_.ends_with('/'))
        throw Error("{0} is a folder; give -o a name in it, such as {0}/cctrace.data",
                    escape(path_));
    if (OutputPath::names_a_descriptor(path_) || (exists && !S_ISREG(status.st_mode)))
        throw Error("numbered files cannot go to '{}'; give -o the name of a file", escape(path_));

    if (const auto files = numbered_files(path_); !files.empty())
        last_number_ = files.rbegin()->first;
    if (!keep.checks_folder)
        return;
    const Open trial = create();
    if (!trial.fd)
        throw Error("cannot write {}: {}; give -o another file", escape(trial.path), error_text());
    ::unlink(trial.path.c_str());
    --last_number_;
}

NumberedFiles::~NumberedFiles()
{
    for (const auto& [key, file] : open_) {
        if (!is_committed_)
            ::unlink(file.path.c_str());
    }
}

/// With O_EXCL, root never writes through a link, and two recorders never share a file.
NumberedFiles::Open NumberedFiles::create()
{
    Open file;
    do {
        file.path = numbered_path(path_, ++last_number_);
        file.fd =
            UniqueFd(::open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    } while (!file.fd && errno == EEXIST);
    // Some file systems have no owners, and the recording is still of use.
    if (file.fd && owner_)
        std::ignore = ::fchown(file.fd.get(), owner_->uid, owner_->gid);
    if (file.fd)
        mark_as_being_written(file.fd.get());
    return file;
}

Written NumberedFiles::write(std::uint64_t key, std::span<const std::byte> bytes)
{
    const bool is_new = !open_.contains(key);
    if (is_new) {
        Open file = create();
        if (!file.fd)
            return {0, errno};
        open_[key] = std::move(file);
    }
    const Written written = write_all(open_[key].fd.get(), bytes);
    // Without its header it would not open.
    if (is_new && written.error != 0)
        ::unlink(open_.extract(key).mapped().path.c_str());
    return written;
}

NumberedFiles::Finished NumberedFiles::describe(const std::string& path, int fd)
{
    struct stat status{};
    ::fstat(fd, &status);
    return {path, status.st_ino, FileStamp::of(fd)};
}

std::string NumberedFiles::finish(std::uint64_t key)
{
    const auto entry = open_.extract(key);
    if (!entry)
        return {};
    const Open& file = entry.mapped();
    if (keep_.files != UINT64_MAX || keep_.bytes != UINT64_MAX)
        finished_bytes_ += finished_.emplace_back(describe(file.path, file.fd.get())).stamp.size;

    while (finished_.size() > 1 &&
           (finished_.size() > keep_.files || finished_bytes_ > keep_.bytes)) {
        // A file that someone has changed or replaced is theirs now.
        const Finished& oldest = finished_.front();
        const UniqueFd place(::open(oldest.path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
        if (const Finished now = describe(oldest.path, place.get());
            now.inode == oldest.inode && now.stamp == oldest.stamp)
            ::unlink(oldest.path.c_str());
        finished_bytes_ -= oldest.stamp.size;
        finished_.pop_front();
    }
    return file.path;
}

} // namespace cctrace
