// SPDX-License-Identifier: GPL-2.0-only
#include "binary/elf_file.hpp"

#include <boost/algorithm/hex.hpp>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

namespace cctrace {
namespace {

constexpr std::uint64_t most_headers = 0xffff;
constexpr std::uint64_t largest_small_table = 1 << 20;
constexpr std::size_t longest_build_id = 64;
constexpr std::size_t most_loads = 64;
constexpr std::uint32_t zstd_compression = 2; // ELFCOMPRESS_ZSTD, which older elf.h lacks

template <typename Ehdr, typename Shdr>
bool has_few_sections(int fd, std::string_view start)
{
    const auto header = value_at<Ehdr>(start, 0);
    return header.e_shnum != 0 || header.e_shoff == 0 ||
           value_at<Shdr>(read_at(fd, header.e_shoff, sizeof(Shdr)), 0).sh_size <= most_headers;
}

/// libelf allocates for every section up front, and a sparse file can claim billions.
bool is_plausible_elf(int fd)
{
    const std::string start = read_at(fd, 0, sizeof(Elf64_Ehdr));
    if (start.size() != sizeof(Elf64_Ehdr) || !start.starts_with(ELFMAG) ||
        start[EI_DATA] != ELFDATA2LSB)
        return false;
    return start[EI_CLASS] == ELFCLASS64 ? has_few_sections<Elf64_Ehdr, Elf64_Shdr>(fd, start)
                                         : has_few_sections<Elf32_Ehdr, Elf32_Shdr>(fd, start);
}

std::string build_id_in(Elf_Data* notes)
{
    const std::string_view bytes = bytes_of(notes);
    GElf_Nhdr note;
    std::size_t name = 0;
    std::size_t id = 0;
    for (std::size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &id)) != 0;) {
        if (note.n_type == NT_GNU_BUILD_ID && string_at(bytes, name) == ELF_NOTE_GNU &&
            note.n_descsz <= longest_build_id)
            return to_hex(bytes.substr(id, note.n_descsz));
    }
    return {};
}

Bytes decompress(std::uint32_t method, ByteView packed, std::uint64_t size)
{
    if (size > FileBytes::max_read)
        throw BadData{"a section that is too large"};
    Bytes bytes(size);
    uLongf got = size;
    if (method == zstd_compression)
        got = ZSTD_decompress(bytes.data(), size, packed.data(), packed.size());
    else if (method != ELFCOMPRESS_ZLIB ||
             uncompress(bytes.data(), &got, packed.data(), packed.size()) != Z_OK)
        throw BadData{"a section that does not decompress"};
    if (got != size)
        throw BadData{"a compressed section of the wrong size"};
    return bytes;
}

} // namespace

std::unique_ptr<ElfFile> ElfFile::open(UniqueFd fd)
{
    if (!fd)
        return nullptr;
    std::unique_ptr<ElfFile> file(new ElfFile(std::move(fd)));
    return elf_kind(file->handle()) == ELF_K_ELF ? std::move(file) : nullptr;
}

ElfFile::ElfFile(UniqueFd fd)
    : fd_(std::move(fd)), stamp_(FileStamp::of(fd_.get())), bytes_(fd_.get(), stamp_.size)
{
    static const bool ready = elf_version(EV_CURRENT) != EV_NONE;
    // The size also rules out devices and the files of /proc, where reading consumes.
    if (!ready || stamp_.size < sizeof(Elf64_Ehdr) || !is_plausible_elf(fd_.get()))
        return;
    elf_.reset(elf_begin(fd_.get(), ELF_C_READ, nullptr));
    if (elf_)
        read_headers();
}

void ElfFile::read_headers()
{
    gelf_getehdr(handle(), &header_);
    std::size_t count = 0;
    if (elf_getphdrnum(handle(), &count) == 0 && count <= most_headers) {
        GElf_Phdr header;
        for (int i = 0; i < static_cast<int>(count) && gelf_getphdr(handle(), i, &header); ++i) {
            segments_.push_back(header);
            if (header.p_type == PT_LOAD && loads_.size() < most_loads)
                loads_.push_back(header);
        }
    }

    if (elf_getshdrnum(handle(), &count) != 0)
        return;
    sections_.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
        sections_[i].handle = elf_getscn(handle(), i);
        gelf_getshdr(sections_[i].handle, &sections_[i]);
    }
    std::size_t names_index = 0;
    if (elf_getshdrstrndx(handle(), &names_index) != 0 || names_index >= count)
        return;
    const std::string_view names = bytes_of(data(&sections_[names_index]));
    for (Section& section : sections_)
        section.name = string_at(names, section.sh_name);
}

const GElf_Phdr* ElfFile::segment(std::uint32_t type) const
{
    const auto found = std::ranges::find(segments_, type, &GElf_Phdr::p_type);
    return found == segments_.end() ? nullptr : &*found;
}

bool ElfFile::is_code(std::uint64_t address) const
{
    return std::ranges::any_of(loads_, [&](const GElf_Phdr& load) {
        return (load.p_flags & PF_X) != 0 && address - load.p_vaddr < load.p_filesz;
    });
}

const ElfFile::Section* ElfFile::section(std::string_view name) const
{
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() || found->sh_type == SHT_NOBITS ? nullptr : &*found;
}

const ElfFile::Section* ElfFile::section_of_type(std::uint32_t type) const
{
    const auto found = std::ranges::find(sections_, type, &Section::sh_type);
    return found == sections_.end() ? nullptr : &*found;
}

Elf_Data* ElfFile::data(const Section* section) const
{
    if (section == nullptr || section->sh_type == SHT_NOBITS || section->sh_size > largest_table)
        return nullptr;
    return elf_getdata(section->handle, nullptr);
}

Elf_Data* ElfFile::chunk(std::uint64_t offset, std::uint64_t size, Elf_Type type) const
{
    if (size == 0 || size > largest_table || offset > stamp_.size)
        return nullptr;
    return elf_getdata_rawchunk(handle(), static_cast<std::int64_t>(offset), size, type);
}

std::optional<std::uint64_t> ElfFile::find_offset(std::uint64_t address) const
{
    for (const GElf_Phdr& load : loads_) {
        if (address - load.p_vaddr < load.p_filesz)
            return address - load.p_vaddr + load.p_offset;
    }
    return std::nullopt;
}

Elf_Data* ElfFile::data_at(std::uint64_t address, std::uint64_t size, Elf_Type type) const
{
    const auto offset = find_offset(address);
    return offset && address != 0 ? chunk(*offset, size, type) : nullptr;
}

std::string ElfFile::read(std::uint64_t address, std::size_t size) const
{
    const auto offset = find_offset(address);
    return offset ? read_at(fd(), *offset, size) : std::string();
}

std::uint64_t ElfFile::offset_of(std::uint64_t address) const
{
    if (const auto offset = find_offset(address))
        return *offset;
    throw BadData{"an address outside the file"};
}

Bytes ElfFile::copy(Range addresses) const
{
    return bytes_.read_array(offset_of(addresses.start), addresses.size());
}

Bytes ElfFile::copy_some(std::uint64_t address, std::uint64_t size) const
{
    return bytes_.read_some(offset_of(address), size);
}

Bytes ElfFile::copy_section(std::string_view name) const
{
    if (const auto* found = section(name)) {
        auto bytes = bytes_.read_array(found->sh_offset, found->sh_size);
        if (!(found->sh_flags & SHF_COMPRESSED))
            return bytes;
        ByteCursor cursor(bytes);
        const auto head = cursor.read<Elf64_Chdr>();
        return decompress(head.ch_type, cursor.rest(), head.ch_size);
    }
    // The older form, which Go wrote until 1.19: "ZLIB", a big-endian size, the stream.
    if (const auto* found = section(std::string(".z").append(name.substr(1)))) {
        const auto bytes = bytes_.read_array(found->sh_offset, found->sh_size);
        ByteCursor cursor(bytes);
        const auto size = __builtin_bswap64(cursor.skip(4).read<std::uint64_t>());
        return decompress(ELFCOMPRESS_ZLIB, cursor.rest(), size);
    }
    return {};
}

std::uint64_t ElfFile::pointer_at(std::uint64_t address) const
{
    const auto stored = value_at<std::uint64_t>(address);
    const auto table = dynamic(DT_RELA);
    const auto count = dynamic(DT_RELACOUNT);
    if (stored != 0 || table == 0 || count == 0)
        return stored;

    // lld leaves the value to the relocation. The relative ones come first, sorted.
    const auto relocation = [&](std::uint64_t index) {
        return value_at<Elf64_Rela>(table + index * sizeof(Elf64_Rela));
    };
    const auto index = first_not(count, [&](auto i) { return relocation(i).r_offset < address; });
    return index < count && relocation(index).r_offset == address ? relocation(index).r_addend : 0;
}

std::uint64_t ElfFile::dynamic(std::int64_t tag) const
{
    if (dynamic_ == nullptr) {
        const GElf_Phdr* header = segment(PT_DYNAMIC);
        if (header == nullptr || header->p_filesz > largest_small_table)
            return 0;
        dynamic_ = chunk(header->p_offset, header->p_filesz, ELF_T_DYN);
    }
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic_, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

std::string ElfFile::build_id() const
{
    std::uint64_t budget = largest_small_table;
    const auto look = [&](std::uint64_t offset, std::uint64_t size, std::uint64_t alignment) {
        if (size > budget)
            return std::string();
        budget -= size;
        return build_id_in(chunk(offset, size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    };
    // Sections come first: the segments of a debug file may describe the binary's layout.
    std::string id;
    for (const Section& note : sections_) {
        if (id.empty() && note.sh_type == SHT_NOTE)
            id = look(note.sh_offset, note.sh_size, note.sh_addralign);
    }
    for (const GElf_Phdr& note : segments_) {
        if (id.empty() && note.p_type == PT_NOTE)
            id = look(note.p_offset, note.p_filesz, note.p_align);
    }
    return id;
}

bool ElfFile::has_dwarf() const
{
    return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr;
}

bool ElfFile::has_code() const
{
    return std::ranges::none_of(sections_, [](const Section& section) {
        return (section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_type == SHT_NOBITS;
    });
}

std::string_view bytes_of(const Elf_Data* data)
{
    if (data == nullptr || data->d_buf == nullptr)
        return {};
    return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string to_hex(std::string_view bytes)
{
    return boost::algorithm::hex_lower(std::string(bytes));
}

} // namespace cctrace
