// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debug_search.hpp"

#include "base/error.hpp"
#include "symbols/debug_files.hpp"

#include <filesystem>

namespace cctrace {
namespace {

UniqueFd duplicate(int fd)
{
    return UniqueFd(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

/// A stripped binary has the build id of its debug file, but less to tell.
int richness(const ElfFile& file)
{
    return file.has_dwarf() ? 2 : file.section_of_type(SHT_SYMTAB) != nullptr ? 1 : 0;
}

} // namespace

void DebugSearch::add_directory(const std::string& directory)
{
    namespace fs = std::filesystem;
    std::error_code error;
    fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied,
                                           error);
    if (error)
        throw Error("cannot read the directory '{}': {}", directory, error.message());
    directories.insert(directories.begin(), directory);

    for (; !error && entry != end(entry); entry.increment(error)) {
        const auto file = ElfFile::open(open_regular(entry->path()));
        const std::string id = file ? file->build_id() : "";
        if (id.empty())
            continue;
        std::string& path = files[id];
        const auto rival = ElfFile::open(open_regular(path));
        if (!rival || richness(*file) > richness(*rival))
            path = entry->path();
    }
}

UniqueFd find_debug_file(int fd, const std::string& path, const DebugSearch& search)
{
    const auto binary = ElfFile::open(duplicate(fd));
    const auto debug = binary ? open_debug_file(ElfIdentity::of(*binary), path, search) : nullptr;
    return debug ? duplicate(debug->fd()) : UniqueFd();
}

} // namespace cctrace
