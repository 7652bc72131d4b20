// SPDX-License-Identifier: GPL-2.0-only
#include "binary/markers.hpp"

#include "binary/bytes.hpp"

namespace cctrace {
namespace {

constexpr std::uint32_t marker_note = 3;

std::string take_string(ByteCursor& cursor)
{
    std::string text;
    while (const char c = cursor.read<char>())
        text += c;
    return text;
}

Marker parse(ByteCursor note, const ElfFile::Section* base)
{
    Marker marker;
    marker.address = note.read<std::uint64_t>();
    const auto base_at_link_time = note.read<std::uint64_t>();
    marker.semaphore = note.read<std::uint64_t>();
    marker.provider = take_string(note);
    marker.name = take_string(note);
    marker.arguments = take_string(note);

    // Prelinking moves a file's sections, and leaves its notes as they were.
    const std::uint64_t shift = base != nullptr ? base->sh_addr - base_at_link_time : 0;
    marker.address += shift;
    marker.semaphore += marker.semaphore != 0 ? shift : 0;
    return marker;
}

} // namespace

std::vector<Marker> markers_of(const ElfFile& file)
{
    Elf_Data* notes = file.data(file.section(".note.stapsdt"));
    const std::string_view bytes = bytes_of(notes);
    std::vector<Marker> markers;
    survives([&] {
        GElf_Nhdr note;
        std::size_t owner = 0;
        std::size_t body = 0;
        for (std::size_t next = 0; (next = gelf_getnote(notes, next, &note, &owner, &body)) != 0;) {
            if (note.n_type == marker_note && string_at(bytes, owner) == "stapsdt")
                markers.push_back(parse(ByteCursor(bytes.substr(body, note.n_descsz)),
                                        file.section(".stapsdt.base")));
        }
    });
    return markers;
}

} // namespace cctrace
