// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/kernel_lines.hpp"

#include "base/text.hpp"
#include "binary/bytes.hpp"
#include "symbols/debug_files.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cctrace {
namespace {

std::string module_name(const File& file)
{
    return std::string(trim(file.path, "[]"));
}

/// Where distributions and `make install` put the file, apart from under its build id.
std::vector<std::string> usual_places(const File& file)
{
    const std::string tree = "/lib/modules/" + file.layout + '/';
    const std::string boot = "/boot/vmlinux-" + file.layout;
    if (file.kind == FileKind::kernel)
        return {"/usr/lib/debug" + boot, "/usr/lib/debug" + tree + "vmlinux",
                tree + "build/vmlinux", boot};

    // Each line begins with a path such as "kernel/fs/ext4/ext4.ko.xz:".
    const UniqueFd list = open_regular(tree + "modules.dep");
    for (const std::string& line : lines_of(read_at(
             list.get(), 0, std::min<std::size_t>(FileStamp::of(list.get()).size, 16 << 20)))) {
        const std::string stem = line.substr(0, line.find(".ko"));
        std::string name(base_name(stem));
        std::ranges::replace(name, '-', '_');
        if (const std::string path = tree + stem + ".ko"; name == module_name(file))
            return {"/usr/lib/debug" + path, "/usr/lib/debug" + path + ".debug", path,
                    tree + "build/" + stem.substr(stem.find('/') + 1) + ".ko"};
    }
    return {};
}

std::unique_ptr<ElfFile> find_dwarf(const File& file, const DebugSearch& search)
{
    const ElfIdentity identity = ElfIdentity::parse(file.build_id, ElfIdentity().layout());
    if (identity.build_id.empty())
        return nullptr;
    if (auto found = open_debug_file(identity, {}, search); found && found->has_dwarf())
        return found;
    for (const std::string& path : usual_places(file)) {
        auto found = ElfFile::open(open_regular(path));
        if (found && found->build_id() == file.build_id && found->has_dwarf())
            return found;
    }
    return download_debug_file(file.build_id, search);
}

} // namespace

std::string running_build_id(const File& file)
{
    const std::string notes =
        read_file(file.kind == FileKind::kernel
                      ? "/sys/kernel/notes"
                      : "/sys/module/" + module_name(file) + "/notes/.note.gnu.build-id")
            .value_or("");
    const auto padded = [](std::uint64_t size) { return (size + 3) & ~std::uint64_t{3}; };
    for (std::uint64_t at = 0; at + sizeof(Elf64_Nhdr) < notes.size();) {
        const auto note = value_at<Elf64_Nhdr>(notes, at);
        const std::uint64_t owner = at + sizeof note;
        const std::uint64_t body = owner + padded(note.n_namesz);
        at = body + padded(note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && string_at(notes, owner) == ELF_NOTE_GNU &&
            at <= notes.size())
            return to_hex(std::string_view(notes).substr(body, note.n_descsz));
    }
    return {};
}

KernelLines::KernelLines(const File& file, const DebugSearch& search)
{
    static const Dwfl_Callbacks callbacks{nullptr, [](auto...) { return -1; },
                                          dwfl_offline_section_address, nullptr};
    const std::unique_ptr<ElfFile> found = find_dwarf(file, search);
    if (!found)
        return;
    dwfl_.reset(dwfl_begin(&callbacks));
    // It takes the descriptor.
    Dwfl_Module* module = dwfl_report_offline(dwfl_.get(), "", "", ::dup(found->fd()));
    if (module == nullptr || dwfl_report_end(dwfl_.get(), nullptr, nullptr) != 0)
        return;

    lines_.emplace(dwfl_module_getdwarf(module, &bias_));
    for (int index = dwfl_module_getsymtab(module); index-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char* name =
            dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
        if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            functions_.emplace(name, Range{start, start + symbol.st_size});
    }
}

std::optional<Range> KernelLines::function_of(const CodeName& name) const
{
    constexpr std::uint64_t least_page = 4096;

    std::vector<Range> namesakes;
    for (auto [one, end] = functions_.equal_range(name.symbol); one != end; ++one)
        namesakes.push_back(one->second);
    // The kernel moves by whole pages, which tells most static functions of one name apart.
    if (namesakes.size() > 1)
        std::erase_if(namesakes,
                      [&](Range one) { return (one.start - name.start) % least_page != 0; });
    return namesakes.size() == 1 ? std::optional(namesakes.front()) : std::nullopt;
}

CodeName KernelLines::with_source(CodeName name, std::uint64_t address)
{
    const auto function = function_of(name);
    if (!function || address - name.start >= function->size())
        return name;
    name.source = lines_->describe(function->start + (address - name.start) - bias_).source;
    if (!name.source.empty())
        name.source.back().function = name.symbol;
    return name;
}

} // namespace cctrace
