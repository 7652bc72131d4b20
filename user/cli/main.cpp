// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "cli/command.hpp"

#include <uapi/cctrace.h>

#include <cstdio>
#include <exception>

namespace cctrace {
namespace {

void print_help(std::FILE* stream)
{
    fmt::print(stream, "Usage: cctrace COMMAND [OPTION]...\n\n"
                       "Capture whole kernel and user call chains, without frame pointers.\n\n"
                       "Commands:\n");
    for (const auto& [name, command] : Command::all())
        fmt::print(stream, "  {:<12}{}\n", name, command->summary);
    fmt::print(stream, "\nOptions:\n"
                       "  --help      show this help; 'cctrace COMMAND --help' shows a command's\n"
                       "  --version   show the version\n\n"
                       "Examples:\n"
                       "  sudo cctrace record -- xz -k big.tar\n"
                       "  cctrace report\n"
                       "  cctrace flamegraph -o profile.html\n");
}

int dispatch(const Arguments& words)
{
    if (words.empty()) {
        print_help(stderr);
        return 1;
    }
    const std::string& name = words.front();
    if (name == "--help" || name == "-h" || name == "help") {
        print_help(stdout);
        return 0;
    }
    if (name == "--version") {
        fmt::print("cctrace {} (module ABI {})\n", CCTRACE_VERSION, CCTRACE_ABI_VERSION);
        return 0;
    }
    if (Command::all().contains(name))
        return Command::all()[name]->run({words.begin() + 1, words.end()});
    throw Error("'{}' is not a command; see 'cctrace --help'", name);
}

} // namespace
} // namespace cctrace

int main(int argc, char** argv)
{
    try {
        const int status = cctrace::dispatch({argv + 1, argv + argc});
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw cctrace::Error("cannot write the output: {}", cctrace::error_text());
        return status;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "cctrace: %s\n", error.what());
        return 1;
    }
}
