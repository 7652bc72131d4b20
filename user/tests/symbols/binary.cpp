// SPDX-License-Identifier: GPL-2.0-only
#include "tests/symbols/binary.hpp"

#include "base/demangle.hpp"
#include "base/file.hpp"
#include "binary/bytes.hpp"
#include "tests/support/scratch.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <filesystem>
#include <sstream>

namespace cctrace {
namespace {

std::uint64_t offset_in(std::string_view file, std::uint64_t address)
{
    const auto header = value_at<Elf64_Ehdr>(file, 0);
    for (unsigned i = 0; i < header.e_phnum; ++i) {
        const auto load = value_at<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
        if (load.p_type == PT_LOAD && address - load.p_vaddr < load.p_filesz)
            return address - load.p_vaddr + load.p_offset;
    }
    return 0;
}

void add_frame(std::string& frames, std::string_view function, unsigned line)
{
    frames += fmt::format("{}{}:{}", frames.empty() ? "" : " ", demangle(function), line);
}

} // namespace

std::string built(const std::string& name)
{
    return std::filesystem::absolute(BUILD_DIR "/tests/named/" + name);
}

ElfSymbols symbols_of(const std::string& path, std::vector<std::string> directories)
{
    DebugSearch search;
    search.directories = std::move(directories);
    search.debuginfod = false;
    return {open_regular(path), path, search};
}

std::string frames_of(const CodeName& name)
{
    std::string frames;
    for (const SourceFrame& frame : name.source)
        add_frame(frames, frame.function, frame.line);
    return frames;
}

Binary::Binary(std::string path) : path_(std::move(path))
{
    const std::string file = read_file(path_).value();
    std::istringstream lines(shell("nm --defined-only --demangle --format=sysv " + path_));
    for (std::string line; std::getline(lines, line);) {
        std::vector<std::string> columns;
        std::istringstream text(line);
        for (std::string column; std::getline(text, column, '|');)
            columns.push_back(column.substr(0, column.find_last_not_of(' ') + 1));
        if (columns.size() < 7 || columns[1].empty())
            continue;
        const std::uint64_t address = std::stoull(columns[1], nullptr, 16);
        functions_[columns[0]] = {offset_in(file, address),
                                  std::strtoull(columns[4].c_str(), nullptr, 16), address};
    }
}

std::uint64_t Binary::jump_target(const std::string& name) const
{
    const std::string file = read_file(path_).value();
    const Function& jump = (*this)[name];
    return offset_in(file, relative_at(file, jump.offset + 1, jump.address + 5));
}

std::vector<std::string> Binary::frames_by_addr2line(const std::string& name) const
{
    std::string command = "addr2line --addresses --functions --inlines -e " + path_;
    for (std::uint64_t i = 0; i < (*this)[name].size; ++i)
        command += fmt::format(" {:x}", (*this)[name].address + i);
    std::vector<std::string> frames;
    std::istringstream lines(shell(command));
    for (std::string line, place; std::getline(lines, line);) {
        if (line.starts_with("0x"))
            frames.emplace_back();
        else if (std::getline(lines, place))
            add_frame(frames.back(), line, std::atoi(place.c_str() + place.rfind(':') + 1));
    }
    return frames;
}

std::vector<std::string> Binary::frames_by(ElfSymbols& symbols, const std::string& name) const
{
    std::vector<std::string> frames;
    for (std::uint64_t i = 0; i < (*this)[name].size; ++i)
        frames.push_back(frames_of(symbols.name_with_source((*this)[name].offset + i, true)));
    return frames;
}

} // namespace cctrace
