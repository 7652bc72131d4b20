// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/elf_image.hpp"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <string>

namespace cctrace::unwind {

namespace {

constexpr std::size_t max_loads = 64;
constexpr std::uint64_t max_dynamic_entries = 4096;
constexpr std::uint64_t max_name_bytes = 1 << 20;
constexpr std::uint64_t max_hash_chain = 1024;
constexpr std::uint64_t address_limit = std::uint64_t{1} << 56;
constexpr std::uint32_t zstd_compression = 2; // ELFCOMPRESS_ZSTD, which older elf.h lacks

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

ElfImage::ElfImage(UniqueFd file) : file_(std::move(file))
{
    survives([&] { header_ = file_.read<Elf64_Ehdr>(0); });
    if (std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 ||
        header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_machine != EM_X86_64)
        return;
    // A program runs whatever the state of its section headers, so each half stands alone.
    survives([&] { read_segments(); });
    survives([&] { read_sections(); });
}

void ElfImage::read_segments()
{
    segments_ = file_.read_array<Elf64_Phdr>(header_.e_phoff, header_.e_phnum);
    for (auto load : segments_) {
        if (load.p_type != PT_LOAD || load.p_offset >= file_.size() ||
            load.p_vaddr >= address_limit || loads_.size() == max_loads)
            continue;
        load.p_filesz = std::min(load.p_filesz, file_.size() - load.p_offset);
        loads_.push_back(load);
    }
    if (const auto* table = segment(PT_DYNAMIC))
        dynamic_ = file_.read_array<Elf64_Dyn>(
            table->p_offset, std::min(table->p_filesz / sizeof(Elf64_Dyn), max_dynamic_entries));
}

void ElfImage::read_sections()
{
    if (header_.e_shstrndx >= header_.e_shnum)
        return;
    auto sections = file_.read_array<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
    const auto& names = sections[header_.e_shstrndx];
    section_names_ =
        file_.read_array<char>(names.sh_offset, std::min(names.sh_size, max_name_bytes));
    section_names_.push_back('\0');
    sections_ = std::move(sections);
}

bool ElfImage::is_program() const
{
    return header_.e_type == ET_EXEC || segment(PT_INTERP) ||
           (dynamic(DT_FLAGS_1).value_or(0) & DF_1_PIE);
}

const Elf64_Phdr* ElfImage::segment(std::uint32_t type) const
{
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? nullptr : &*found;
}

const Elf64_Phdr* ElfImage::load_at(std::uint64_t address) const
{
    for (const auto& load : loads_)
        if (addresses_of(load).contains(address))
            return &load;
    return nullptr;
}

std::uint64_t ElfImage::offset_of(std::uint64_t address) const
{
    const auto* load = load_at(address);
    if (!load)
        throw BadData{"an address outside the file"};
    return address - load->p_vaddr + load->p_offset;
}

Bytes ElfImage::bytes_of(Range addresses)
{
    return file_.read_array(offset_of(addresses.start), addresses.size());
}

const Elf64_Shdr* ElfImage::section(std::string_view name) const
{
    for (const auto& section : sections_) {
        if (section.sh_type == SHT_NOBITS || section.sh_name >= section_names_.size())
            continue;
        const char* found = &section_names_[section.sh_name];
        if (std::string_view(found, ::strnlen(found, name.size() + 1)) == name)
            return &section;
    }
    return nullptr;
}

Bytes ElfImage::section_bytes(std::string_view name)
{
    if (const auto* found = section(name)) {
        auto bytes = file_.read_array(found->sh_offset, found->sh_size);
        if (!(found->sh_flags & SHF_COMPRESSED))
            return bytes;
        ByteCursor cursor(bytes);
        const auto head = cursor.read<Elf64_Chdr>();
        return decompress(head.ch_type, cursor.rest(), head.ch_size);
    }
    // The older form, which Go wrote until 1.19: "ZLIB", a big-endian size, the stream.
    if (const auto* found = section(std::string(".z").append(name.substr(1)))) {
        const auto bytes = file_.read_array(found->sh_offset, found->sh_size);
        ByteCursor cursor(bytes);
        cursor.take(4);
        const auto size = __builtin_bswap64(cursor.read<std::uint64_t>());
        return decompress(ELFCOMPRESS_ZLIB, cursor.rest(), size);
    }
    return {};
}

std::optional<std::uint64_t> ElfImage::dynamic(std::int64_t tag) const
{
    for (const auto& entry : dynamic_) {
        if (entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return std::nullopt;
}

bool ElfImage::exports(std::string_view name)
{
    struct HashHead {
        std::uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    };
    const auto table = dynamic(DT_GNU_HASH);
    const auto symbols = dynamic(DT_SYMTAB);
    const auto names = dynamic(DT_STRTAB);
    if (!table || !symbols || !names)
        return false;
    const auto head = read_at<HashHead>(*table);
    if (head.buckets == 0)
        return false;

    std::uint32_t hash = 5381;
    for (const unsigned char letter : name)
        hash = hash * 33 + letter;
    const auto buckets = *table + sizeof head + std::uint64_t{8} * head.bloom_words;
    const auto chains = buckets + std::uint64_t{4} * head.buckets;
    const std::uint64_t first =
        read_at<std::uint32_t>(buckets + std::uint64_t{4} * (hash % head.buckets));

    for (auto index = first; index != 0 && index < first + max_hash_chain; ++index) {
        const auto link = read_at<std::uint32_t>(chains + 4 * (index - head.first_symbol));
        if ((link | 1) == (hash | 1)) {
            const auto symbol = read_at<Elf64_Sym>(*symbols + index * sizeof(Elf64_Sym));
            if (file_.has_string(offset_of(*names + symbol.st_name), name))
                return symbol.st_shndx != SHN_UNDEF;
        }
        if (link & 1)
            break;
    }
    return false;
}

std::uint64_t ElfImage::pointer_at(std::uint64_t address)
{
    const auto stored = read_at<std::uint64_t>(address);
    const auto table = dynamic(DT_RELA);
    const auto count = dynamic(DT_RELACOUNT);
    if (stored != 0 || !table || !count)
        return stored;

    // lld leaves the value to the relocation. The relative ones come first, sorted.
    const auto relocation = [&](std::uint64_t index) {
        return read_at<Elf64_Rela>(*table + index * sizeof(Elf64_Rela));
    };
    const auto index = first_not(*count, [&](auto i) { return relocation(i).r_offset < address; });
    return index < *count && relocation(index).r_offset == address ? relocation(index).r_addend : 0;
}

} // namespace cctrace::unwind
