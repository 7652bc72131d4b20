// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debug_files.hpp"

#include "base/text.hpp"
#include "binary/bytes.hpp"
#include "symbols/debuginfod.hpp"

#include <lzma.h>
#include <sys/mman.h>

#include <climits>
#include <filesystem>
#include <functional>

namespace cctrace {
namespace {

using Paths = std::vector<std::string>;

std::string directory_of(const std::string& path)
{
    const std::size_t slash = path.rfind('/');
    return slash == path.npos ? "." : path.substr(0, slash);
}

std::string current_path(const ElfFile& file)
{
    std::error_code gone;
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file.fd()), gone);
}

Paths paths_by_build_id(const std::string& id, const DebugSearch& search)
{
    Paths paths;
    if (id.size() <= 2)
        return paths;
    if (const auto known = search.files.find(id); known != search.files.end())
        paths.push_back(known->second);
    for (const std::string& directory : search.directories)
        paths.push_back(directory + "/.build-id/" + id.substr(0, 2) + '/' + id.substr(2) +
                        ".debug");
    return paths;
}

std::unique_ptr<ElfFile> first_match(const Paths& paths,
                                     const std::function<bool(const ElfFile&)>& matches)
{
    for (const std::string& path : paths) {
        auto file = ElfFile::open(open_regular(path));
        if (file && matches(*file))
            return file;
    }
    return nullptr;
}

bool unpack_xz(std::string_view packed, int fd)
{
    constexpr std::uint64_t limit = 1 << 28;
    lzma_stream stream{};
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
    lzma_ret status = lzma_stream_decoder(&stream, limit, 0);
    stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
    stream.avail_in = packed.size();
    std::vector<std::uint8_t> buffer(1 << 16);
    while (status == LZMA_OK && stream.total_out < limit) {
        stream.next_out = buffer.data();
        stream.avail_out = buffer.size();
        status = lzma_code(&stream, LZMA_FINISH);
        const std::size_t size = buffer.size() - stream.avail_out;
        if (::write(fd, buffer.data(), size) != static_cast<ssize_t>(size))
            return false;
    }
    return status == LZMA_STREAM_END;
}

} // namespace

std::unique_ptr<ElfFile> open_binary(const ElfIdentity& binary, const std::string& path,
                                     const DebugSearch& search)
{
    Paths paths = paths_by_build_id(binary.build_id, search);
    paths.push_back(path);
    for (const std::string& directory : search.directories)
        paths.insert(paths.end(), {directory + path, (directory + '/').append(base_name(path))});
    return first_match(paths, [&](const ElfFile& file) { return binary.is_binary(file); });
}

std::unique_ptr<ElfFile> open_debug_file(const ElfIdentity& binary, const std::string& path,
                                         const DebugSearch& search)
{
    Paths paths = paths_by_build_id(binary.build_id, search);
    if (!binary.debug_link.empty()) {
        const std::string home = directory_of(path);
        const std::string link = '/' + binary.debug_link;
        paths.insert(paths.end(), {home + link, home + "/.debug" + link});
        for (const std::string& directory : search.directories)
            paths.insert(paths.end(), {directory + home + link, directory + link});
    }

    bool saw_symbols = false;
    auto found = first_match(paths, [&](const ElfFile& file) {
        saw_symbols |= file.section_of_type(SHT_SYMTAB) != nullptr;
        return file.has_dwarf() && binary.is_debug_file(file);
    });
    if (found || !saw_symbols)
        return found;
    return first_match(paths, [&](const ElfFile& file) {
        return !file.has_dwarf() && file.section_of_type(SHT_SYMTAB) != nullptr &&
               binary.is_debug_file(file);
    });
}

std::unique_ptr<ElfFile> download_debug_file(const std::string& build_id, const DebugSearch& search)
{
    if (!search.debuginfod || build_id.empty())
        return nullptr;
    auto file = ElfFile::open(ask_debuginfod(build_id));
    return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> open_shared_dwarf(const ElfFile& debug, const DebugSearch& search)
{
    const std::string_view link = bytes_of(debug.data(debug.section(".gnu_debugaltlink")));
    const std::string name(string_at(link, 0));
    if (name.empty() || name.size() + 1 >= link.size())
        return nullptr;
    const std::string id = to_hex(link.substr(name.size() + 1, NAME_MAX));

    Paths paths = paths_by_build_id(id, search);
    paths.push_back(name.starts_with('/') ? name : directory_of(current_path(debug)) + '/' + name);
    auto file = first_match(paths, [&](const ElfFile& other) { return other.build_id() == id; });
    return file ? std::move(file) : download_debug_file(id, search);
}

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary)
{
    const std::string_view packed = bytes_of(binary.data(binary.section(".gnu_debugdata")));
    if (packed.empty())
        return nullptr;
    UniqueFd memory(::memfd_create("gnu_debugdata", MFD_CLOEXEC));
    return memory && unpack_xz(packed, memory.get()) ? ElfFile::open(std::move(memory)) : nullptr;
}

UniqueFd find_debug_file(int fd, const std::string& path, const DebugSearch& search)
{
    const auto binary = ElfFile::open(duplicate(fd));
    const auto debug = binary ? open_debug_file(ElfIdentity::of(*binary), path, search) : nullptr;
    return debug ? duplicate(debug->fd()) : UniqueFd();
}

} // namespace cctrace
