// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.hpp"

#include <functional>
#include <map>

namespace cctrace {

/// The offsets of each image after the file's first page, in their order.
std::vector<Range> find_embedded_images(int fd);
/// A file in memory with those bytes, or no descriptor.
UniqueFd copy_part(int fd, Range offsets);

/// The ELF images that start on a page of a larger file, as in an archive that is run without being
/// unpacked. Each gets a `Reader` of its own. For one thread at a time.
template <typename Reader>
class EmbeddedImages {
public:
    using Open = std::function<std::unique_ptr<Reader>(UniqueFd)>;

    /// It borrows the descriptor, and reads nothing yet.
    EmbeddedImages(int fd, Open open) : fd_(fd), open_(std::move(open)) {}

    /// Calls `visit(reader, start)` for each image that has some of these offsets.
    void for_each_in(Range offsets, auto visit)
    {
        if (!extents_)
            extents_ = find_embedded_images(fd_);
        for (const Range extent : *extents_) {
            if (extent.within(offsets).empty())
                continue;
            if (!readers_.contains(extent.start) && readers_.size() == most_open)
                readers_.clear();
            const auto [entry, is_new] = readers_.try_emplace(extent.start);
            if (is_new)
                entry->second = open_(copy_part(fd_, extent));
            if (entry->second)
                visit(*entry->second, extent.start);
        }
    }

private:
    static constexpr std::size_t most_open = 16;

    int fd_;
    Open open_;
    std::optional<std::vector<Range>> extents_;
    std::map<std::uint64_t, std::unique_ptr<Reader>> readers_;
};

} // namespace cctrace
