// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/function_bounds.hpp"

#include "symbols/bytes.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <unordered_map>

namespace cctrace {
namespace {

constexpr std::size_t table_header_size = 12;
constexpr std::size_t table_entry_size = 8;
/// An FDE's length and the pointer to its CIE come before its range.
constexpr std::size_t range_offset = 8;

/// Decodes the range of an FDE, which lies at `address`, in the encodings that compilers use.
std::optional<AddressRange> decode_range(std::string_view bytes, std::uint64_t address,
                                         unsigned encoding)
{
    const unsigned application = encoding & 0xf0;
    if (application != DW_EH_PE_pcrel && application != DW_EH_PE_absptr)
        return std::nullopt;
    const std::uint64_t base = application == DW_EH_PE_pcrel ? address : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
    case DW_EH_PE_udata4: {
        const std::uint64_t start = relative_at(bytes, 0, base);
        return AddressRange{start, start + value_at<std::uint32_t>(bytes, 4)};
    }
    case DW_EH_PE_absptr:
    case DW_EH_PE_sdata8:
    case DW_EH_PE_udata8: {
        const std::uint64_t start = base + value_at<std::uint64_t>(bytes, 0);
        return AddressRange{start, start + value_at<std::uint64_t>(bytes, 8)};
    }
    default:
        return std::nullopt;
    }
}

unsigned range_encoding(const Dwarf_CIE& cie)
{
    // "R" is the last letter that has data, and its data is one byte.
    const std::string_view letters = cie.augmentation;
    if (cie.augmentation_data_size != 0 && (letters.ends_with('R') || letters.ends_with("RS")))
        return cie.augmentation_data[cie.augmentation_data_size - 1];
    return letters.find('R') == letters.npos ? DW_EH_PE_absptr : DW_EH_PE_omit;
}

} // namespace

FunctionBounds::FunctionBounds(const ElfFile& binary) : binary_(binary)
{
    if (!load_search_table())
        scan_frames();
}

bool FunctionBounds::load_search_table()
{
    const GElf_Phdr* segment = binary_.segment(PT_GNU_EH_FRAME);
    if (segment == nullptr)
        return false;
    const std::string_view bytes =
        bytes_of(binary_.data_at(segment->p_vaddr, segment->p_filesz, ELF_T_BYTE));
    constexpr char usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4, 0};
    if (bytes.size() < table_header_size || !bytes.starts_with(usual_header))
        return false;
    table_base_ = segment->p_vaddr;
    table_ = bytes.substr(table_header_size, value_at<std::uint32_t>(bytes, 8) * table_entry_size);
    return true;
}

void FunctionBounds::scan_frames()
{
    const ElfFile::Section* section = binary_.section(".eh_frame");
    Elf_Data* data = binary_.data(section);
    const std::string_view bytes = bytes_of(data);
    if (bytes.empty())
        return;
    const auto* ident = reinterpret_cast<unsigned char*>(elf_getident(binary_.handle(), nullptr));
    std::unordered_map<Dwarf_Off, unsigned> encodings;
    std::vector<AddressRange> ranges;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            encodings[at] = range_encoding(entry.cie);
        } else if (const auto cie = encodings.find(entry.fde.CIE_pointer); cie != encodings.end()) {
            const std::size_t field = std::min<std::size_t>(at + range_offset, bytes.size());
            if (const auto range =
                    decode_range(bytes.substr(field), section->sh_addr + field, cie->second))
                ranges.push_back(*range);
        }
    }
    scanned_ = RangeIndex(ranges);
}

std::optional<AddressRange> FunctionBounds::find(std::uint64_t address) const
{
    if (const AddressRange* range = scanned_.find(address))
        return *range;

    const auto field = [&](std::size_t entry, std::size_t offset) {
        return relative_at(table_, entry * table_entry_size + offset, table_base_);
    };
    std::size_t low = 0;
    for (std::size_t high = table_.size() / table_entry_size; low < high;) {
        const std::size_t middle = low + (high - low) / 2;
        if (field(middle, 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return std::nullopt;

    // The table has the start, so the encoding is the one that agrees: no need to read the CIE.
    const std::uint64_t range_at = field(low - 1, 4) + range_offset;
    const std::string bytes = binary_.read(range_at, 2 * sizeof(std::uint64_t));
    for (const unsigned size : {DW_EH_PE_sdata8, DW_EH_PE_sdata4}) {
        for (const unsigned application : {DW_EH_PE_pcrel, DW_EH_PE_absptr}) {
            const auto range = decode_range(bytes, range_at, size | application);
            if (range && range->start == field(low - 1, 0))
                return range->holds(address) ? range : std::nullopt;
        }
    }
    return std::nullopt;
}

} // namespace cctrace
