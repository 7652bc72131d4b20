// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/frame_table.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

namespace cctrace::unwind {

namespace {

constexpr std::uint64_t max_entry_bytes = 4 << 20;
constexpr std::uint64_t max_cies = 4096;
constexpr std::uint64_t budget_for_piece = 16 << 20;
constexpr std::uint64_t budget_for_index = 4 * FileBytes::max_read;
/// What an entry costs beyond its bytes.
constexpr std::uint64_t entry_overhead = 64;

void read_augmentation(const Dwarf_CIE& raw, Cie& cie)
{
    ByteCursor data({raw.augmentation_data, raw.augmentation_data_size});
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
            cie.first_row.signal_frame = true;
            break;
        default:
            throw BadData{"an unknown CIE augmentation"};
        }
    }
}

Cie parse_cie(Bytes entry, bool is_eh_frame)
{
    static constexpr unsigned char ident[EI_NIDENT]{ELFMAG0, ELFMAG1,    ELFMAG2,
                                                    ELFMAG3, ELFCLASS64, ELFDATA2LSB};
    Elf_Data data{};
    data.d_buf = entry.data();
    data.d_size = entry.size();
    Dwarf_Off next = 0;
    Dwarf_CFI_Entry raw{};
    if (dwarf_next_cfi(ident, &data, is_eh_frame, 0, &next, &raw) != 0 || !dwarf_cfi_cie_p(&raw))
        throw BadData{"a broken CIE"};
    if (raw.cie.return_address_register != CCT_IP)
        throw BadData{"a return address in an unusual column"};

    Cie cie;
    cie.code_factor = raw.cie.code_alignment_factor;
    cie.data_factor = raw.cie.data_alignment_factor;
    read_augmentation(raw.cie, cie);
    run_cie_program(cie, {raw.cie.initial_instructions, raw.cie.initial_instructions_end});
    return cie;
}

/// Assembly often has an FDE that says nothing, as in glibc's arithmetic for printf. If the code
/// starts by making a frame, that is plainly false, and worth less than a guess.
bool overlooks_frame(const Cie& cie, ByteView program, const CodeWindow& code,
                     std::uint64_t address)
{
    constexpr unsigned instructions_to_read = 2;
    if (std::ranges::any_of(program, [](auto op) { return op != DW_CFA_nop; }) ||
        cie.first_row.to_rule("") != Rule::call(""))
        return false;
    for (unsigned i = 0; i < instructions_to_read; ++i) {
        const auto instruction = code.instruction_at(address).value_or(Instruction{});
        if (instruction.move == Instruction::Move::push ||
            (instruction.move == Instruction::Move::assign && instruction.reg == CCT_SP &&
             instruction.base == CCT_SP))
            return true;
        if (instruction.flow != Instruction::Flow::next)
            break;
        address += instruction.length;
    }
    return false;
}

} // namespace

/// A CIE or an FDE, with its length field.
struct FrameTable::Entry {
    std::uint64_t address = 0;
    Bytes bytes;
    /// Where the fields after the CIE pointer start.
    std::size_t body = 0;
    /// Set for an FDE.
    std::optional<std::uint64_t> cie;
};

/// It points into an Entry, and at a CIE that lasts until the next one is parsed.
struct FrameTable::Fde {
    const Cie& cie;
    Range code;
    ByteView program;
    std::uint64_t program_address;
};

FrameTable FrameTable::from_eh_frame(ElfImage& image)
{
    FrameTable table;
    table.is_eh_frame_ = true;
    table.image_ = &image;
    survives([&] { table.use_header(); });
    if (!table.empty())
        return table;

    survives([&] {
        if (const auto* section = image.section(".eh_frame"))
            table.hold(image.section_bytes(".eh_frame"), section->sh_addr);
        else if (!image.has_sections())
            table.search_segments();
    });
    return table;
}

FrameTable FrameTable::from_debug_frame(ElfImage& image)
{
    FrameTable table;
    survives([&] { table.hold(image.section_bytes(".debug_frame"), 0); });
    return table;
}

void FrameTable::use_header()
{
    const auto* header = image_->segment(PT_GNU_EH_FRAME);
    if (!header)
        return;
    const auto bytes = image_->file().read_some(image_->offset_of(header->p_vaddr), 32);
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

void FrameTable::hold(Bytes bytes, std::uint64_t address)
{
    image_ = nullptr;
    held_ = std::move(bytes);
    held_address_ = address;
    budget_ = budget_for_index;

    // A broken entry hides those after it, but not those before.
    survives([&] {
        while (address - held_address_ < held_.size()) {
            const auto entry = read_entry(address);
            address += entry.bytes.size();
            if (!entry.cie)
                continue;
            // The linker leaves the FDEs of discarded functions at address zero.
            if (const auto code = parse_fde(entry).code; code.start != 0 && !code.empty())
                held_index_.push_back({code.start, entry.address});
        }
    });
    std::ranges::sort(held_index_, {}, &IndexEntry::code_start);
    count_ = held_index_.size();
}

/// A static program without section headers has nothing that points at its .eh_frame. That starts
/// with a CIE which every x86-64 tool chain writes alike, apart from its length.
void FrameTable::search_segments()
{
    static constexpr char usual_cie[] = "\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b";
    auto& image = *image_;
    std::uint64_t searched = 0;
    // Constants follow code, so the last read-only segment is the likeliest.
    for (auto load = image.loads().rbegin(); load != image.loads().rend(); ++load) {
        if ((load->p_flags & PF_W) || (searched += load->p_filesz) > FileBytes::max_read)
            continue;
        const auto bytes = image.file().read_array(load->p_offset, load->p_filesz);
        if (bytes.size() < sizeof usual_cie)
            continue;
        const auto* found = static_cast<const std::uint8_t*>(
            ::memmem(bytes.data() + 4, bytes.size() - 4, usual_cie, sizeof usual_cie - 1));
        if (found)
            return hold({found - 4, bytes.data() + bytes.size()},
                        load->p_vaddr + (found - 4 - bytes.data()));
    }
}

FrameTable::IndexEntry FrameTable::index_entry(std::uint64_t index)
{
    if (!image_)
        return held_index_[index];
    const auto [code, fde] =
        image_->read_at<std::array<std::int32_t, 2>>(header_table_ + 8 * index);
    return {header_address_ + code, header_address_ + fde};
}

std::uint64_t FrameTable::count_up_to(std::uint64_t address)
{
    return first_not(count_, [&](auto index) { return index_entry(index).code_start <= address; });
}

void FrameTable::spend(std::uint64_t work)
{
    budget_ -= std::min(work, budget_);
    if (budget_ == 0)
        throw BadData{"more unwind data than any real code has"};
}

Bytes FrameTable::read(std::uint64_t address, std::uint64_t size)
{
    if (image_)
        return image_->file().read_array(image_->offset_of(address), size);
    ByteCursor cursor(held_);
    cursor.take(address - held_address_);
    const auto bytes = cursor.take(size);
    return {bytes.begin(), bytes.end()};
}

FrameTable::Entry FrameTable::read_entry(std::uint64_t address)
{
    std::uint64_t length = ByteCursor(read(address, 4)).read<std::uint32_t>();
    const bool wide = length == UINT32_MAX;
    if (wide)
        length = ByteCursor(read(address + 4, 8)).read<std::uint64_t>();
    if (length > max_entry_bytes)
        throw BadData{"an entry that is too long"};
    spend(length + entry_overhead);

    const std::size_t id_at = wide ? 12 : 4;
    Entry entry{address, read(address, id_at + length), 0, std::nullopt};
    ByteCursor cursor(entry.bytes);
    cursor.take(id_at);
    const std::uint64_t id = wide ? cursor.read<std::uint64_t>() : cursor.read<std::uint32_t>();
    entry.body = cursor.position();
    if (is_eh_frame_ && id != 0)
        entry.cie = address + id_at - id;
    else if (!is_eh_frame_ && id != (wide ? UINT64_MAX : UINT32_MAX))
        entry.cie = id;
    return entry;
}

const Cie& FrameTable::cie_at(std::uint64_t address)
{
    if (const auto found = cies_.find(address); found != cies_.end())
        return found->second;
    if (cies_.size() == max_cies)
        cies_.clear();
    return cies_[address] = parse_cie(read_entry(address).bytes, is_eh_frame_);
}

FrameTable::Fde FrameTable::parse_fde(const Entry& entry)
{
    if (!entry.cie)
        throw BadData{"an index that points at no FDE"};
    const auto& cie = cie_at(*entry.cie);
    ByteCursor cursor(entry.bytes);
    cursor.take(entry.body);
    const auto start = read_encoded(cursor, cie.pointer_encoding, entry.address);
    const auto size = read_encoded(cursor, cie.pointer_encoding & 0x0f, 0);
    if (cie.has_augmentation_data)
        cursor.take(cursor.uleb());
    return {cie, {start, start + size}, cursor.rest(), entry.address + cursor.position()};
}

void FrameTable::fill(CodeWindow& code)
{
    auto& map = code.rules;
    const char* origin = is_eh_frame_ ? ".eh_frame" : ".debug_frame";
    budget_ = budget_for_piece;
    survives([&] {
        auto index = std::max<std::uint64_t>(count_up_to(map.window().start), 1) - 1;
        for (; index < count_ && index_entry(index).code_start < map.window().end; ++index) {
            // A broken FDE costs its own function only, but it does cost: throwing is slow.
            const bool sound = survives([&] {
                const auto entry = read_entry(index_entry(index).address);
                const auto fde = parse_fde(entry);
                spend(fde.code.within(map.window()).size());
                if (!overlooks_frame(fde.cie, fde.program, code, fde.code.start))
                    run_fde_program(fde.cie, fde.program, fde.program_address, fde.code, origin,
                                    map);
            });
            spend(sound ? entry_overhead : 64 * entry_overhead);
        }
    });
}

Range FrameTable::starts_around(std::uint64_t address)
{
    const auto index = count_up_to(address);
    if (index == 0 || index == count_)
        return {};
    return {index_entry(index - 1).code_start, index_entry(index).code_start};
}

} // namespace cctrace::unwind
