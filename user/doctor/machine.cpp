// SPDX-License-Identifier: GPL-2.0-only
#include "doctor/machine.hpp"

#include <sys/utsname.h>
#include <zlib.h>

#include <array>
#include <memory>

namespace cctrace {
namespace {

/// zlib passes a file that is not compressed through as it is.
std::string read_unpacked(const std::string& path)
{
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "re"), gzclose);
    std::string text;
    std::array<char, 4096> block;
    for (int count = 0; file && (count = gzread(file.get(), block.data(), block.size())) > 0;)
        text.append(block.data(), static_cast<std::size_t>(count));
    return text;
}

} // namespace

Machine Machine::current()
{
    Machine machine;
    utsname names{};
    ::uname(&names);
    machine.release = names.release;
    try {
        machine.module = query_module();
    } catch (const ModuleError& error) {
        machine.module_error = error.number();
    }
    return machine;
}

std::string Machine::kernel_config() const
{
    const std::string modules = "/lib/modules/" + release;
    for (const std::string& path : {std::string("/proc/config.gz"), "/boot/config-" + release,
                                    modules + "/config", modules + "/build/.config"}) {
        if (std::string text = read_unpacked(root + path); !text.empty())
            return text;
    }
    return {};
}

} // namespace cctrace
