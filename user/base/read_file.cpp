// SPDX-License-Identifier: GPL-2.0-only
#include "base/read_file.hpp"

#include "base/unique_fd.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace cctrace {

std::optional<std::string> read_file(const std::string& path)
{
    const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
        return std::nullopt;
    std::string text;
    std::array<char, 4096> block;
    while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
        if (count > 0)
            text.append(block.data(), static_cast<std::size_t>(count));
        else if (errno != EINTR)
            return std::nullopt;
    }
    return text;
}

std::vector<std::string_view> lines_of(std::string_view text)
{
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find('\n')));
        text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
    }
    return lines;
}

} // namespace cctrace
