// SPDX-License-Identifier: GPL-2.0-only
#include "session/table_server.hpp"

#include "base/file.hpp"
#include "symbols/debug_files.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <limits>

namespace cctrace {
namespace {

constexpr std::size_t any_size = std::numeric_limits<std::size_t>::max();

/// The path of a library that this process has loaded, or nothing.
std::string path_of_library(const char* name)
{
    void* const library = ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr)
        return {};
    const link_map* map = nullptr;
    std::string path = ::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
    ::dlclose(library);
    return path;
}

} // namespace

TableCompiler compiler_for(CodeFile file)
{
    // The compiler owns the descriptor, and so keeps it open for as long as it may call this.
    auto find = [fd = file.fd.get(), path = file.path] { return find_debug_file(fd, path); };
    return TableCompiler(std::move(file.fd), std::move(find));
}

TableServer::TableServer(const Device& device)
    : device_(device), empty_piece_(TableCompiler(UniqueFd()).compile(0))
{
}

void TableServer::preload_system()
{
    preload(CCTRACE_VDSO_ID, any_size);
    for (const char* name : {LD_SO, LIBC_SO})
        preload(path_of_library(name), any_size);
}

void TableServer::preload(const std::string& path, std::size_t most_pieces)
{
    const UniqueFd file = open_regular(path);
    if (const auto id = file ? device_.add_file(file.get()) : std::nullopt)
        preload(*id, most_pieces);
}

void TableServer::preload(std::uint32_t file, std::size_t most_pieces)
{
    const std::vector<std::uint32_t> pieces = compiler(file).code_pieces();
    if (pieces.size() > most_pieces)
        return;
    for (const std::uint32_t index : pieces)
        load({file, index});
}

void TableServer::serve()
{
    while (const auto wanted = device_.wanted_piece())
        load(*wanted);
}

TableCompiler& TableServer::compiler(std::uint32_t file)
{
    return compilers_.get(file, [&] { return compiler_for(device_.open_file(file)); });
}

void TableServer::load(cctrace_piece_id id)
{
    int error = EINVAL;
    try {
        error = device_.upload(id, compiler(id.file).compile(id.index));
    } catch (const std::exception&) {
        // Whatever this file did to the compiler, it costs only this file's chains.
    }
    // After a lack of memory the piece is asked for again. A full table has an ending of its own.
    if (error == EINVAL)
        static_cast<void>(device_.upload(id, empty_piece_));
}

} // namespace cctrace
