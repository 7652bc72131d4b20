// SPDX-License-Identifier: GPL-2.0-only
#include "tracee.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cinttypes>
#include <fstream>
#include <span>

namespace cctrace::test {

namespace {

constexpr std::size_t max_frames = 256;

std::string file_name(const std::string& path)
{
    return path.empty() ? "[anonymous]" : path.substr(path.rfind('/') + 1);
}

} // namespace

Tracee::Tracee(pid_t pid)
    : cct_stack{0, 0, 0, slide_to}, cct_code{0, find_place, nullptr, read_interpreter}, pid_(pid),
      memory_(open_file(fmt::format("/proc/{}/mem", pid)))
{
    read_mappings();
}

void Tracee::read_mappings()
{
    mappings_.clear();
    std::vector<Mapping> code;
    std::ifstream maps(fmt::format("/proc/{}/maps", pid_));
    for (std::string line; std::getline(maps, line);) {
        Mapping mapping{};
        std::array<char, 5> modes{};
        int path_at = 0;
        std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
                    &mapping.start, &mapping.end, modes.data(), &mapping.offset, &path_at);
        mapping.executable = modes[2] == 'x';
        mapping.path = line.substr(path_at);
        mappings_.push_back(mapping);
        if (mapping.executable)
            code.push_back(mapping);
    }
    if (code != code_) {
        code_ = code;
        ++tag;
        dwfl_.reset();
    }
}

const Tracee::Mapping* Tracee::mapping_at(std::uint64_t address) const
{
    const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
    return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

std::size_t Tracee::read(std::uint64_t address, void* to, std::size_t size) const
{
    return std::max<ssize_t>(::pread(memory_.get(), to, size, static_cast<off_t>(address)), 0);
}

std::uint64_t Tracee::word_at(std::uint64_t address) const
{
    std::uint64_t word = 0;
    read(address, &word, sizeof word);
    return word;
}

bool Tracee::slide_to(cct_stack* stack, __u64 address)
{
    auto& self = static_cast<Tracee&>(*stack);
    stack->start = address & ~std::uint64_t{4095};
    stack->size = self.read(stack->start, self.window_.data(), self.window_.size());
    stack->data = reinterpret_cast<unsigned long>(self.window_.data());
    return stack->size > 0;
}

CompiledFile& Tracee::table_of(const Mapping& mapping)
{
    if (const auto found = tables_.find(mapping.path); found != tables_.end())
        return found->second;
    if (mapping.path != "[vdso]")
        return tables_.emplace(mapping.path, open_file(mapping.path)).first->second;
    std::vector<std::uint8_t> image(mapping.end - mapping.start);
    read(mapping.start, image.data(), image.size());
    return tables_.emplace(mapping.path, memory_file(image)).first->second;
}

void Tracee::find_place(cct_code* code, __u64 address, cct_place* place)
{
    auto& self = static_cast<Tracee&>(*code);
    const auto mapping = std::ranges::upper_bound(self.code_, address, {}, &Mapping::end);
    *place = {};
    if (mapping == self.code_.end() || address < mapping->start)
        return;

    const std::uint64_t id = mapping - self.code_.begin();
    const auto offset = address - mapping->start + mapping->offset;
    place->frame = id << CCTRACE_FRAME_FILE_SHIFT | offset;
    place->kind = mapping->path.empty() ? CCT_CODE_JIT : CCT_CODE_TABLE;
    if (place->kind == CCT_CODE_TABLE)
        place->piece = self.table_of(*mapping).piece_at(offset);
    if (place->kind == CCT_CODE_TABLE && self.interpreter_in(*mapping).runtime)
        place->kind = CCT_CODE_INTERPRETER;
}

const Interpreter& Tracee::interpreter_in(const Mapping& mapping)
{
    const auto [entry, is_new] = interpreters_.try_emplace(mapping.path);
    if (const auto file = is_new ? ElfFile::open(open_regular(mapping.path)) : nullptr)
        entry->second = find_interpreter(*file, mapping.path);
    return entry->second;
}

/// Of the first thread.
const cct_interpreted* Tracee::read_interpreter(cct_code* code, __u64 frame, __u64 address)
{
    auto& self = static_cast<Tracee&>(*code);
    const auto file = CCTRACE_FRAME_FILE(frame);
    cctrace_runtime runtime = self.interpreter_in(self.code_.at(file)).runtime.value();
    runtime.file = file;
    return &self.reader_.read(runtime, address - (frame & CCTRACE_FRAME_OFFSET), self,
                              thread_pointer_of(self.pid_));
}

Walk Tracee::walk(const cct_user_regs& regs, bool cached)
{
    std::array<__u64, max_frames> frames;
    cct_user_walk request{};
    request.stack = this;
    request.code = this;
    request.cache = cached ? cache_.get() : nullptr;
    request.memory = cached ? chains_.get() : nullptr;
    request.frames = frames.data();
    request.max_frames = frames.size();
    slide_to(this, regs.reg[CCT_SP]);

    Walk result;
    result.ending = cct_walk_user(&request, &regs);
    for (const auto frame : std::span(frames).first(request.nr_frames)) {
        if (cct_is_interpreted(frame)) {
            result.interpreted += reader_.name_of(frame) + ' ';
            continue;
        }
        const auto& mapping = code_.at(CCTRACE_FRAME_FILE(frame));
        const auto address = mapping.start + (frame & CCTRACE_FRAME_OFFSET) - mapping.offset;
        result.addresses.push_back(address);
        result.sites.push_back(frame & CCTRACE_FRAME_EXACT ? address : address - 1);
        if ((frame & CCTRACE_FRAME_GUESSED) != 0) {
            result.guessed = true;
            result.guessed_further = result.addresses.size() > 2;
        }
    }
    // As the client amends it.
    if (result.ending == CCTRACE_ENDING_NULL_RETURN) {
        const Mapping& last = *mapping_at(result.sites.back());
        if (!last.path.empty() &&
            table_of(last).compiler.is_borne_out(result.sites.back() - last.start + last.offset))
            result.ending = CCTRACE_ENDING_COMPLETE;
    }
    return result;
}

Dwfl* Tracee::dwfl()
{
    static const Dwfl_Callbacks callbacks{dwfl_linux_proc_find_elf, [](auto...) { return -1; },
                                          nullptr, nullptr};
    if (!dwfl_) {
        dwfl_.reset(dwfl_begin(&callbacks));
        dwfl_linux_proc_report(dwfl_.get(), pid_);
        dwfl_report_end(dwfl_.get(), nullptr, nullptr);
        dwfl_linux_proc_attach(dwfl_.get(), pid_, true);
    }
    return dwfl_.get();
}

Addresses Tracee::walk_with_libdwfl(pid_t thread)
{
    Addresses addresses;
    const auto add = [](Dwfl_Frame* frame, void* argument) -> int {
        auto& found = *static_cast<Addresses*>(argument);
        dwfl_frame_pc(frame, &found.emplace_back(), nullptr);
        return found.size() < max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    dwfl_getthread_frames(dwfl(), thread, add, &addresses);
    return addresses;
}

std::string Tracee::name_of(std::uint64_t address)
{
    const auto* mapping = mapping_at(address);
    if (!mapping)
        return "[unmapped]";
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* name = dwfl_module_addrinfo(dwfl_addrmodule(dwfl(), address), address, &offset,
                                            &symbol, nullptr, nullptr, nullptr);
    return name && !mapping->path.empty() ? name : file_name(mapping->path);
}

std::string Tracee::describe(std::uint64_t address)
{
    const auto* mapping = mapping_at(address);
    if (!mapping || mapping->path.empty())
        return name_of(address);
    const auto offset = address - mapping->start + mapping->offset;
    return fmt::format("{} ({}+{:#x}): {}", name_of(address), file_name(mapping->path), offset,
                       table_of(*mapping).compiler.describe(offset));
}

} // namespace cctrace::test
