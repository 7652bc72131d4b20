// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debug_search.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "binary/elf_file.hpp"

#include <filesystem>

namespace cctrace {
namespace {

/// A stripped binary has the build id of its debug file, but less to tell.
int richness(const ElfFile& file)
{
    return file.has_dwarf() ? 2 : file.section_of_type(SHT_SYMTAB) != nullptr ? 1 : 0;
}

/// Returns whether the file is ELF.
bool note_file(const std::string& path, std::map<std::string, std::string>& files)
{
    const auto file = ElfFile::open(open_regular(path));
    if (const std::string id = file ? file->build_id() : ""; !id.empty()) {
        const auto rival = ElfFile::open(open_regular(files[id]));
        if (!rival || richness(*file) > richness(*rival))
            files[id] = path;
    }
    return file != nullptr;
}

} // namespace

void DebugSearch::add(const std::string& path)
{
    namespace fs = std::filesystem;
    if (::access(path.c_str(), R_OK) != 0)
        throw Error("cannot read '{}': {}", escape(path), error_text());
    std::error_code error;
    if (!fs::is_directory(path, error)) {
        if (!note_file(path, files))
            throw Error("'{}' is not an ELF file or a directory; a recording goes after -i",
                        escape(path));
        // Without a build id, it is found by the name in .gnu_debuglink.
        directories.insert(directories.begin(), fs::absolute(path).parent_path());
        return;
    }
    directories.insert(directories.begin(), path);
    fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied,
                                           error);
    for (; !error && entry != end(entry); entry.increment(error))
        note_file(entry->path(), files);
}

} // namespace cctrace
