// SPDX-License-Identifier: GPL-2.0-only
#include "files/piece_cache.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <filesystem>
#include <map>

namespace cctrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "pieces-";

/// A slot holds this, then a label that says whose piece it is, then the piece.
struct SlotHead {
    std::uint32_t size = 0;
    std::uint32_t checksum = 0;
};

std::uint32_t checksum_of(std::string_view bytes)
{
    return ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string label_of(const std::string& key, std::uint32_t index)
{
    return fmt::format("{} {}\n", key, index);
}

/// The pieces of one file are neighbours, and so do not displace each other.
off_t offset_of(const std::string& key, std::uint32_t index)
{
    return static_cast<off_t>((checksum_of(key) + std::uint64_t{index}) % PieceCache::slots *
                              PieceCache::slot_size);
}

struct stat status_of(int fd)
{
    struct stat status{};
    ::fstat(fd, &status);
    return status;
}

std::string version_of(const struct stat& file)
{
    return fmt::format("{}:{}:{}:{}.{}:{}.{}", file.st_dev, file.st_ino, file.st_size,
                       file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                       file.st_ctim.tv_nsec);
}

bool is_private(const UniqueFd& file)
{
    const struct stat status = status_of(file.get());
    return status.st_uid == ::geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/// Removes the files that were written longest ago.
void make_room_for_a_user(const UniqueFd& folder)
{
    std::multimap<fs::file_time_type, fs::path> files;
    for (const auto& entry :
         fs::directory_iterator(fmt::format("/proc/self/fd/{}", folder.get()))) {
        if (entry.path().filename().string().starts_with(file_prefix))
            files.emplace(entry.last_write_time(), entry.path());
    }
    while (files.size() >= PieceCache::most_users)
        fs::remove(files.extract(files.begin()).mapped());
}

UniqueFd open_file(const UniqueFd& folder, const std::string& name)
{
    constexpr int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    UniqueFd file(::openat(folder.get(), name.c_str(), flags));
    if (file && is_private(file) && S_ISREG(status_of(file.get()).st_mode))
        return file;
    ::unlinkat(folder.get(), name.c_str(), 0);
    make_room_for_a_user(folder);
    return UniqueFd(::openat(folder.get(), name.c_str(), flags | O_CREAT, S_IRUSR | S_IWUSR));
}

} // namespace

UniqueFd PieceCache::open_folder(const std::string& path)
{
    if (::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
        throw Error("cannot make the cache {}: {}", escape(path), error_text());
    UniqueFd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder)
        throw Error("cannot open the cache {}: {}", escape(path), error_text());
    if (!is_private(folder))
        throw Error(
            "others can reach the cache {}; name a new folder, or one of root's with mode 700",
            escape(path));
    return folder;
}

PieceCache PieceCache::open(const std::string& folder, uid_t user)
{
    try {
        return PieceCache(open_file(open_folder(folder), fmt::format("{}{}", file_prefix, user)));
    } catch (const std::runtime_error&) {
        return PieceCache();
    }
}

std::string PieceCache::key_of(int file, const std::string& build_id, int debug_file,
                               std::chrono::system_clock::time_point now)
{
    // Coarser than any file system's times.
    constexpr std::chrono::seconds settled(3);
    const struct stat status = status_of(file);
    struct stat program{};
    if (build_id.empty() || ::stat("/proc/self/exe", &program) != 0 ||
        std::chrono::system_clock::from_time_t(status.st_ctime) + settled > now)
        return {};
    return fmt::format("{} {} {} {}", version_of(program), build_id, version_of(status),
                       version_of(status_of(debug_file)));
}

std::optional<std::string> PieceCache::find(const std::string& key, std::uint32_t index) const
{
    SlotHead head;
    const off_t offset = offset_of(key, index);
    if (key.empty() || ::pread(file_.get(), &head, sizeof head, offset) != sizeof head ||
        head.size > slot_size - sizeof head)
        return std::nullopt;

    std::string entry(head.size, '\0');
    const std::string label = label_of(key, index);
    if (::pread(file_.get(), entry.data(), head.size, offset + off_t{sizeof head}) != head.size ||
        !entry.starts_with(label) || checksum_of(entry) != head.checksum)
        return std::nullopt;
    return entry.substr(label.size());
}

void PieceCache::store(const std::string& key, std::uint32_t index, std::string_view piece) const
{
    std::string entry = label_of(key, index).append(piece);
    if (key.empty() || entry.size() > slot_size - sizeof(SlotHead))
        return;
    const SlotHead head{static_cast<std::uint32_t>(entry.size()), checksum_of(entry)};
    entry.insert(0, reinterpret_cast<const char*>(&head), sizeof head);
    // What a full disk or a second writer leaves half done fails its checksum.
    std::ignore = ::pwrite(file_.get(), entry.data(), entry.size(), offset_of(key, index));
}

} // namespace cctrace
