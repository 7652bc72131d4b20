// SPDX-License-Identifier: GPL-2.0-only
#include "spans/allocators.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "binary/elf_symbol_list.hpp"
#include "events/probe_definition.hpp"
#include "symbols/elf_identity.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

namespace cctrace {
namespace {

namespace fs = std::filesystem;

/// The numbers are those of arguments, as in struct cctrace_allocator.
struct Shape {
    std::string name;
    __u8 size = 0;
    __u8 count = 0;
    __u8 old = 0;
    __u8 out = 0;
};

/// The `new` of a C++ library calls malloc(), and is left alone: it can throw.
std::vector<Shape> shapes(bool with_new)
{
    std::vector<Shape> all;
    for (const char* name :
         {"free", "cfree", "free_sized", "free_aligned_sized", "dallocx", "sdallocx"})
        all.push_back({.name = name, .old = 1});
    for (const char* name : {"malloc", "valloc", "pvalloc", "mallocx"})
        all.push_back({name, 1});
    all.insert(all.end(), {{"calloc", 1, 2},
                           {"memalign", 2},
                           {"aligned_alloc", 2},
                           {"posix_memalign", 3, 0, 0, 1},
                           {"realloc", 2, 0, 1},
                           {"rallocx", 2, 0, 1},
                           {"reallocarray", 2, 3, 1}});
    for (const std::string rest :
         {"", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"}) {
        for (const char* name : {"_Znwm", "_Znam"}) {
            if (with_new)
                all.push_back({name + rest, 1});
        }
        for (const char* name : {"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"}) {
            if (with_new)
                all.push_back({.name = name + rest, .old = 1});
        }
    }
    std::ranges::stable_partition(all, [](const Shape& shape) { return shape.old != 0; });
    return all;
}

std::vector<cctrace_allocator> functions_of(const ElfFile& file)
{
    const std::array lists{ElfSymbolList::dynamic(file), ElfSymbolList::full(file)};
    const auto list =
        std::ranges::find_if(lists, [](auto& one) { return one.find("malloc").has_value(); });
    if (list == lists.end() || !list->find("free") || file.header().e_ident[EI_CLASS] != ELFCLASS64)
        return {};

    const ElfIdentity identity = ElfIdentity::of(file);
    const bool has_own_new =
        list->find("mallocx") || list->find("tc_malloc") || list->find("mi_malloc");
    std::vector<cctrace_allocator> functions;
    for (const Shape& shape : shapes(has_own_new)) {
        const auto address = list->find(shape.name);
        const auto offset = address ? identity.offset_of(*address) : std::nullopt;
        if (offset && std::ranges::count(functions, *offset, &cctrace_allocator::offset) == 0)
            functions.push_back({0, -1, *offset, shape.size, shape.count, shape.old, shape.out, 0});
    }
    return functions;
}

bool is_usual_library(std::string_view path)
{
    return std::ranges::any_of(std::array{"libc.so.*", "libc-*.so", "ld-musl-*", "libjemalloc.so*",
                                          "libtcmalloc*.so*", "libmimalloc*.so*"},
                               [name = std::string(base_name(path))](const char* glob) {
                                   return matches_glob(glob, name);
                               });
}

/// From this process's environment, and from words such as those of `env NAME=VALUE program`.
std::vector<std::string> list_in_variable(const std::string& name,
                                          const std::vector<std::string>& command)
{
    std::string list(environment(name.c_str()));
    for (const std::string& word : command) {
        if (word.starts_with(name + '='))
            list += ':' + word.substr(name.size() + 1);
    }
    return split(list, ": ");
}

class Finder {
public:
    /// Returns whether the file is an allocator's.
    bool add(const std::string& path)
    {
        UniqueFd fd = open_regular(path);
        struct stat status{};
        if (::fstat(fd.get(), &status) != 0)
            return false;
        const auto [seen, is_new] = seen_.try_emplace({status.st_dev, status.st_ino}, false);
        const auto elf = is_new ? ElfFile::open(duplicate(fd.get())) : nullptr;
        if (auto functions = elf ? functions_of(*elf) : std::vector<cctrace_allocator>();
            !functions.empty()) {
            for (cctrace_allocator& function : functions)
                function.fd = fd.get();
            found_.push_back({path, std::move(fd), std::move(functions)});
            seen->second = true;
        }
        return seen->second;
    }

    void add_folder(const std::string& folder)
    {
        for (const fs::path& path : entries_of(folder)) {
            if (is_usual_library(path.native()))
                add(path);
        }
    }

    /// Its own links lead into its container, and to files that have been deleted.
    void add_process(const fs::path& process, bool any_file)
    {
        std::error_code gone;
        for (const fs::path& link : entries_of(process / "map_files")) {
            const std::string path = fs::read_symlink(link, gone);
            if (any_file || is_usual_library(path))
                add(link);
        }
    }

    static std::vector<fs::path> entries_of(const fs::path& folder)
    {
        std::vector<fs::path> paths;
        std::error_code error;
        for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error))
            paths.push_back(entry->path());
        return paths;
    }

    std::vector<AllocatorFile> take() { return std::move(found_); }

private:
    std::map<std::pair<dev_t, ino_t>, bool> seen_;
    std::vector<AllocatorFile> found_;
};

} // namespace

std::vector<AllocatorFile> find_allocators(const AllocatorSearch& search)
{
    Finder finder;
    for (const std::string& file : search.files) {
        if (!finder.add(locate_file(file)))
            throw Error("'{}' has no symbols for malloc and free", escape(file));
    }
    for (const std::string& folder : library_folders())
        finder.add_folder(folder);
    for (const std::string& folder : list_in_variable("LD_LIBRARY_PATH", search.command))
        finder.add_folder(folder);
    for (const std::string& file : list_in_variable("LD_PRELOAD", search.command))
        finder.add(file);
    finder.add(search.program);
    for (const std::uint32_t pid : search.processes)
        finder.add_process(fmt::format("/proc/{}", pid), true);
    for (const fs::path& process : Finder::entries_of(search.all_processes ? "/proc" : ""))
        finder.add_process(process, false);

    std::vector<AllocatorFile> found = finder.take();
    if (found.empty())
        throw Error("cannot find malloc; name its file, as in --leaks malloc:/opt/lib/libc.so.6");
    return found;
}

} // namespace cctrace
