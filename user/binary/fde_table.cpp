// SPDX-License-Identifier: GPL-2.0-only
#include "binary/fde_table.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>

#include <array>

namespace cctrace {
namespace {

constexpr std::uint64_t max_fde_bytes = 4 << 20;
constexpr std::uint64_t max_cie_bytes = 1024;
constexpr std::uint64_t max_cached_cies = 4096;
constexpr std::uint64_t max_held_entries = 4 << 20;

void read_augmentation(const Dwarf_CIE& raw, Cie& cie)
{
    ByteCursor data(ByteView{raw.augmentation_data, raw.augmentation_data_size});
    for (const char letter : std::string_view(raw.augmentation)) {
        switch (letter) {
        case 'z':
            cie.has_augmentation_data = true;
            break;
        case 'R':
            cie.pointer_encoding = data.read<std::uint8_t>();
            break;
        case 'L':
            data.take(1);
            break;
        case 'P':
            read_encoded(data, data.read<std::uint8_t>() & 0x0f, 0);
            break;
        case 'S':
            cie.signal_frame = true;
            break;
        case 'B': // Return addresses are signed with arm64's second key.
        case 'G': // The frame's memory is tagged.
            break;
        default:
            throw UnknownFormat(fmt::format("a CIE with the augmentation {:?}", letter));
        }
    }
}

Cie parse_cie(Bytes entry, bool is_eh_frame)
{
    static constexpr unsigned char ident[EI_NIDENT]{ELFMAG0, ELFMAG1,    ELFMAG2,
                                                    ELFMAG3, ELFCLASS64, ELFDATA2LSB};
    const bool wide = ByteCursor(entry).read<std::uint32_t>() == UINT32_MAX;
    const unsigned version = ByteCursor(entry).skip(wide ? 20 : 8).read<std::uint8_t>();
    if (version != 1 && version != 3 && version != 4)
        throw UnknownFormat(fmt::format("a CIE of version {}", version));

    Elf_Data data{};
    data.d_buf = entry.data();
    data.d_size = entry.size();
    Dwarf_Off next = 0;
    Dwarf_CFI_Entry raw{};
    if (dwarf_next_cfi(ident, &data, is_eh_frame, 0, &next, &raw) != 0 || !dwarf_cfi_cie_p(&raw))
        throw BadData{"a broken CIE"};

    Cie cie;
    cie.code_factor = raw.cie.code_alignment_factor;
    cie.data_factor = raw.cie.data_alignment_factor;
    cie.return_column = raw.cie.return_address_register;
    read_augmentation(raw.cie, cie);
    cie.program.assign(raw.cie.initial_instructions, raw.cie.initial_instructions_end);
    return cie;
}

} // namespace

std::uint64_t read_encoded(ByteCursor& cursor, std::uint8_t encoding, std::uint64_t base)
{
    const auto relative_to = encoding & 0x70;
    if (relative_to != DW_EH_PE_absptr && relative_to != DW_EH_PE_pcrel)
        throw BadData{"an unknown pointer encoding"};
    base = relative_to == DW_EH_PE_pcrel ? base + cursor.position() : 0;

    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor.read<std::uint64_t>();
    case DW_EH_PE_udata4:
        return base + cursor.read<std::uint32_t>();
    case DW_EH_PE_sdata4:
        return base + cursor.read<std::int32_t>();
    case DW_EH_PE_udata2:
        return base + cursor.read<std::uint16_t>();
    case DW_EH_PE_sdata2:
        return base + cursor.read<std::int16_t>();
    case DW_EH_PE_uleb128:
        return base + cursor.uleb();
    case DW_EH_PE_sleb128:
        return base + cursor.sleb();
    default:
        throw BadData{"an unknown pointer encoding"};
    }
}

FdeTable FdeTable::from_eh_frame(const ElfFile& file)
{
    FdeTable table;
    table.is_eh_frame_ = true;
    table.file_ = &file;
    survives([&] { table.use_header(); });
    if (table.size() != 0)
        return table;

    survives([&] {
        if (const auto* section = file.section(".eh_frame"))
            table.hold(file.copy_section(".eh_frame"), section->sh_addr);
        else if (file.sections().empty())
            table.search_segments();
    });
    return table;
}

FdeTable FdeTable::from_debug_frame(const ElfFile& file)
{
    FdeTable table;
    survives([&] { table.hold(file.copy_section(".debug_frame"), 0); });
    return table;
}

void FdeTable::use_header()
{
    const auto* header = file_->segment(PT_GNU_EH_FRAME);
    if (!header)
        return;
    const auto bytes = file_->copy_some(header->p_vaddr, 32);
    ByteCursor cursor(bytes);
    const auto [version, frame_encoding, count_encoding, table_encoding] =
        cursor.read<std::array<std::uint8_t, 4>>();
    if (version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    read_encoded(cursor, frame_encoding, header->p_vaddr);
    count_ = std::min(read_encoded(cursor, count_encoding, 0), header->p_filesz / 8);
    header_address_ = header->p_vaddr;
    header_table_ = header->p_vaddr + cursor.position();
}

void FdeTable::hold(Bytes bytes, std::uint64_t address)
{
    file_ = nullptr;
    held_ = std::move(bytes);
    held_address_ = address;

    // A broken entry hides those after it, but not those before.
    survives([&] {
        for (auto left = max_held_entries; left > 0 && address - held_address_ < held_.size();
             --left) {
            const auto entry = read_entry(address);
            address = entry.whole.end;
            if (!entry.cie)
                continue;
            // The linker leaves the FDEs of discarded functions at address zero.
            if (const auto code = parse_fde(entry).code; code.start != 0 && !code.empty())
                held_index_.push_back({code.start, entry.whole.start});
        }
    });
    std::ranges::sort(held_index_, {}, &IndexEntry::code_start);
    count_ = held_index_.size();
}

/// A static program without section headers has nothing that points at its .eh_frame. That starts
/// with a length, and then a CIE which every tool chain begins alike.
void FdeTable::search_segments()
{
    static constexpr char usual_cie[] = "\0\0\0\0\x01zR";
    const ElfFile& file = *file_;
    std::uint64_t searched = 0;
    // Constants follow code, so the last read-only segment is the likeliest.
    for (auto load = file.loads().rbegin(); load != file.loads().rend(); ++load) {
        const std::uint64_t size = std::min(load->p_filesz, file.stamp().size);
        if ((load->p_flags & PF_W) || size == 0 || (searched += size) > FileBytes::max_read)
            continue;
        const auto bytes = file.copy_some(load->p_vaddr, size);
        if (bytes.size() < sizeof usual_cie)
            continue;
        const auto* found = static_cast<const std::uint8_t*>(
            ::memmem(bytes.data() + 4, bytes.size() - 4, usual_cie, sizeof usual_cie));
        if (found)
            return hold({found - 4, bytes.data() + bytes.size()},
                        load->p_vaddr + (found - 4 - bytes.data()));
    }
}

FdeTable::IndexEntry FdeTable::index_entry(std::uint64_t index) const
{
    if (!file_)
        return held_index_[index];
    const auto [code, fde] =
        file_->value_at<std::array<std::int32_t, 2>>(header_table_ + 8 * index);
    return {header_address_ + code, header_address_ + fde};
}

std::uint64_t FdeTable::count_up_to(std::uint64_t address) const
{
    return first_not(count_, [&](auto index) { return start_of(index) <= address; });
}

Bytes FdeTable::read(Range addresses) const
{
    if (addresses.empty())
        return {};
    if (file_)
        return file_->copy(addresses);
    const auto bytes =
        ByteCursor(held_).skip(addresses.start - held_address_).take(addresses.size());
    return {bytes.begin(), bytes.end()};
}

FdeTable::Entry FdeTable::read_entry(std::uint64_t address) const
{
    const auto number = [&](std::uint64_t at, bool wide) -> std::uint64_t {
        const Bytes bytes = read({at, at + (wide ? 8 : 4)});
        return wide ? ByteCursor(bytes).read<std::uint64_t>()
                    : ByteCursor(bytes).read<std::uint32_t>();
    };
    std::uint64_t length = number(address, false);
    const bool wide = length == UINT32_MAX;
    if (wide)
        length = number(address + 4, true);
    const std::uint64_t id_at = address + (wide ? 12 : 4);
    Entry entry{{address, id_at + length}, id_at + (wide ? 8 : 4), std::nullopt};
    if (length > max_fde_bytes || entry.body > entry.whole.end)
        throw BadData{"an entry of an absurd length"};

    const std::uint64_t id = number(id_at, wide);
    if (is_eh_frame_ && id != 0)
        entry.cie = id_at - id;
    else if (!is_eh_frame_ && id != (wide ? UINT64_MAX : UINT32_MAX))
        entry.cie = id;
    return entry;
}

const Cie& FdeTable::cie_at(std::uint64_t address)
{
    if (const auto found = cies_.find(address); found != cies_.end())
        return found->second;
    if (cies_.size() == max_cached_cies)
        cies_.clear();
    const Range whole = read_entry(address).whole;
    if (whole.size() > max_cie_bytes)
        throw BadData{"a CIE that is too long"};
    Cie cie = parse_cie(read(whole), is_eh_frame_);
    cie.address = address;
    return cies_[address] = std::move(cie);
}

Fde FdeTable::parse_fde(const Entry& entry)
{
    // Room for three numbers in any encoding.
    constexpr std::uint64_t head_bytes = 32;
    if (!entry.cie)
        throw BadData{"an index that points at no FDE"};
    const auto& cie = cie_at(*entry.cie);
    const Bytes head = read(entry.whole.within({entry.body, entry.body + head_bytes}));
    ByteCursor cursor(head);
    const auto start = read_encoded(cursor, cie.pointer_encoding, entry.body);
    const auto size = read_encoded(cursor, cie.pointer_encoding & 0x0f, 0);
    const auto skipped = cie.has_augmentation_data ? cursor.uleb() : 0;
    const Range rest{entry.body + cursor.position(), entry.whole.end};
    if (skipped > rest.size())
        throw BadData{"an FDE that is cut short"};
    return {cie, {start, start + size}, {rest.start + skipped, rest.end}};
}

std::optional<Range> FdeTable::function_at(std::uint64_t address)
{
    Range code;
    survives([&] {
        if (const auto count = count_up_to(address))
            code = at(count - 1).code;
    });
    return code.contains(address) ? std::optional(code) : std::nullopt;
}

} // namespace cctrace
