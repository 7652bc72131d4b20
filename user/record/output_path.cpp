// SPDX-License-Identifier: GPL-2.0-only
#include "record/output_path.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

namespace cctrace {
namespace {

constexpr mode_t private_mode = 0600;

} // namespace

OutputPath::OutputPath(std::string path, const std::optional<SudoUser>& owner)
    : path_(std::move(path))
{
    struct stat status{};
    const bool exists = ::stat(path_.c_str(), &status) == 0;
    if (is_standard_output(path_)) {
        fd_ = duplicate(STDOUT_FILENO);
    } else if (exists && S_ISBLK(status.st_mode)) {
        throw Error("{} is a disk, which a recording would overwrite; give -o a file", label());
    } else if (exists && (!S_ISREG(status.st_mode) || names_a_descriptor(path_))) {
        fd_ = UniqueFd(::open(path_.c_str(), O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC));
    } else {
        create();
        // Some file systems have no owners or modes, and the recording is still of use.
        ::fchmod(fd_.get(), private_mode);
        if (owner && ::fchown(fd_.get(), owner->uid, owner->gid) != 0)
            warning = fmt::format("{} will belong to root: {}", label(), error_text());
    }
    if (!fd_)
        fail(errno);
    if (::isatty(fd_.get()) != 0)
        throw Error("a recording is binary, and {} is a terminal; give -o a file", label());
}

OutputPath::~OutputPath()
{
    if (!provisional_path_.empty())
        ::unlink(provisional_path_.c_str());
}

void OutputPath::create()
{
    // With O_EXCL, root never writes through a link that somebody else has put there.
    std::string name = path_;
    int fd = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, private_mode);
    if (fd < 0 && errno == EEXIST) {
        name += ".XXXXXX";
        fd = ::mkostemp(name.data(), O_CLOEXEC);
    }
    if (fd < 0)
        fail(errno);
    fd_ = UniqueFd(fd);
    provisional_path_ = name;
}

void OutputPath::commit()
{
    const std::string name = std::exchange(provisional_path_, {});
    if (name.empty() || name == path_)
        return;
    // An empty file, as mktemp makes, is not worth an earlier recording's place.
    struct stat status{};
    const bool keep = ::lstat(path_.c_str(), &status) == 0 && status.st_size != 0;
    if ((keep && std::rename(path_.c_str(), (path_ + ".old").c_str()) != 0) ||
        std::rename(name.c_str(), path_.c_str()) != 0) {
        warning = fmt::format("cannot move {0} to {0}.old: {1}; writing {2} instead", label(),
                              error_text(), escape(name));
        path_ = name;
    }
}

std::string OutputPath::label() const
{
    return path_ == "-" ? "the standard output" : escape(path_);
}

void OutputPath::fail(int error) const
{
    throw Error("cannot write {}: {}; give -o another file", label(), error_text(error));
}

} // namespace cctrace
