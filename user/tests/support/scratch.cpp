// SPDX-License-Identifier: GPL-2.0-only
#include "tests/support/scratch.hpp"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace cctrace {

namespace fs = std::filesystem;

namespace {

void put(const fs::path& path, std::string_view bytes, std::ios::openmode mode)
{
    fs::create_directories(path.parent_path());
    if (!(std::ofstream(path, mode) << bytes << std::flush))
        throw std::runtime_error("cannot write " + path.string());
}

} // namespace

std::string shell(const std::string& command)
{
    std::FILE* pipe = ::popen(command.c_str(), "re");
    std::string output;
    for (int c = 0; pipe != nullptr && (c = std::getc(pipe)) != EOF;)
        output += static_cast<char>(c);
    if (pipe == nullptr || ::pclose(pipe) != 0)
        throw std::runtime_error("failed: " + command + '\n' + output);
    return output;
}

Scratch::Scratch() : path_(fs::canonical(fs::temp_directory_path()) / "cctrace-test-XXXXXX")
{
    if (::mkdtemp(path_.data()) == nullptr)
        throw std::runtime_error("cannot make " + path_);
}

Scratch::~Scratch()
{
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

void Scratch::write(std::string_view name, std::string_view bytes) const
{
    put(*this / name, bytes, std::ios::trunc);
}

void Scratch::append(std::string_view name, std::string_view bytes) const
{
    put(*this / name, bytes, std::ios::app);
}

std::string Scratch::run(const std::string& command) const
{
    return shell("cd '" + path_ + "' && " + command);
}

} // namespace cctrace
