// SPDX-License-Identifier: GPL-2.0-only
#include "files/table_server.hpp"

#include "binary/bytes.hpp"
#include "session/device_thread.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <filesystem>

namespace cctrace {
namespace {

using jobs::Job;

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

TableServer::TableServer(const Device& device, Spawner& spawner)
    : device_(device), pool_(device, spawner, urgent_niceness),
      thread_("cctrace-tables", urgent_niceness, pool_, {[this] { serve(); }, device.fd(), POLLPRI})
{
}

void TableServer::preload_system()
{
    thread_.post([this] { preload(CCTRACE_VDSO_ID, SIZE_MAX); });
    for (const char* name : {LD_SO, LIBC_SO})
        preload(path_of_library(name), SIZE_MAX);
}

void TableServer::preload(const std::string& path, std::size_t most_pieces)
{
    std::error_code no_folder;
    Job job;
    job.set_kind(Job::FIND);
    job.set_path(std::filesystem::absolute(path, no_folder));
    thread_.post([=, this] {
        pool_.submit(job, [=, this](const jobs::Answer&, const UniqueFd& file) {
            if (const auto id = device_.add_file(file.get()))
                preload(*id, most_pieces);
        });
    });
}

void TableServer::preload(std::uint32_t file, std::size_t most_pieces)
{
    Job job;
    job.set_kind(Job::LIST);
    job.set_file(file);
    pool_.submit(job, [=, this](const jobs::Answer& answer, UniqueFd) {
        add_runtime(file, answer);
        if (std::cmp_greater(answer.pieces_size(), most_pieces))
            return;
        for (const std::uint32_t index : answer.pieces())
            load({file, index});
    });
}

void TableServer::forget(std::uint32_t file)
{
    thread_.post([=, this] { pool_.forget(file); });
}

void TableServer::serve()
{
    while (const auto wanted = device_.wanted_piece())
        load(*wanted);
}

void TableServer::add_runtime(std::uint32_t file, const jobs::Answer& answer)
{
    if (answer.error() != 0 || answer.runtime().size() != sizeof(cctrace_runtime))
        return;
    auto runtime = value_at<cctrace_runtime>(answer.runtime(), 0);
    runtime.file = file;
    device_.add_runtime(runtime);
}

void TableServer::load(cctrace_piece_id id)
{
    if (!under_way_.emplace(id.file, id.index).second)
        return;
    Job job;
    job.set_kind(Job::PIECE);
    job.set_file(id.file);
    job.set_piece(id.index);
    pool_.submit(job, [=, this](const jobs::Answer& answer, UniqueFd) {
        under_way_.erase({id.file, id.index});
        add_runtime(id.file, answer);
        // After a lack of memory the piece is asked for again. A full table, and a file that has
        // changed, have endings of their own.
        if (answer.error() != 0 ||
            device_.upload(id, std::as_bytes(std::span(answer.piece()))) == EINVAL)
            device_.refuse(id.file);
    });
}

} // namespace cctrace
