// SPDX-License-Identifier: GPL-2.0-only
#include "binary/embedded_images.hpp"

#include <sys/mman.h>
#include <sys/sendfile.h>

namespace cctrace {
namespace {

constexpr std::uint64_t page_size = 4096;
constexpr std::uint64_t most_searched = std::uint64_t{4} << 30;
constexpr std::uint64_t largest_image = 1 << 30;
constexpr std::size_t most_images = 4096;

/// Up to the end of its section headers or of its last segment; zero if no image starts there.
std::uint64_t size_of_image(int fd, std::uint64_t start)
{
    const std::string bytes = read_at(fd, start, sizeof(Elf64_Ehdr));
    const auto header = value_at<Elf64_Ehdr>(bytes, 0);
    if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    const std::string page = read_at(fd, start, page_size);
    std::uint64_t size = header.e_shoff + std::uint64_t{header.e_shnum} * sizeof(Elf64_Shdr);
    for (std::size_t i = 0; i < std::min<std::size_t>(header.e_phnum, 64); ++i) {
        const auto segment = value_at<Elf64_Phdr>(page, header.e_phoff + i * sizeof(Elf64_Phdr));
        size = std::max(size, segment.p_offset + segment.p_filesz);
    }
    return size <= largest_image ? size : 0;
}

} // namespace

std::vector<Range> find_embedded_images(int fd)
{
    std::vector<Range> images;
    const std::uint64_t end = std::min(FileStamp::of(fd).size, most_searched);
    for (std::uint64_t start = page_size; start < end && images.size() < most_images;
         start += page_size) {
        if (const std::uint64_t size = size_of_image(fd, start)) {
            images.push_back({start, start + size});
            start += (size - 1) / page_size * page_size;
        }
    }
    return images;
}

UniqueFd copy_part(int fd, Range offsets)
{
    UniqueFd copy(::memfd_create("image", MFD_CLOEXEC));
    auto from = static_cast<off_t>(offsets.start);
    ::sendfile(copy.get(), fd, &from, offsets.size());
    return copy;
}

} // namespace cctrace
