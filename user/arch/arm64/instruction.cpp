// SPDX-License-Identifier: GPL-2.0-only
//
// Every instruction is one word, and a mask tells its class. Register 31 is sp as a base or in an
// addition, and otherwise reads as zero.
#include "arch/arm64/instruction.hpp"

namespace cctrace::arm64 {
namespace {

using Flow = Instruction::Flow;
using Move = Instruction::Move;

class Decoder {
public:
    Decoder(std::uint32_t word, std::uint64_t address) : word_(word), address_(address)
    {
        result_.word = word;
    }

    Instruction decode() &&
    {
        if (is(0xffff0000, 0))
            result_.flow = Flow::trap;
        else if (is(0x1c000000, 0x14000000))
            decode_flow();
        else if (is(0x0a000000, 0x08000000))
            decode_memory();
        else if (is(0x1c000000, 0x10000000) || is(0x0e000000, 0x0a000000))
            decode_arithmetic();
        else if (is(0xffa0f800, 0x04205000)) // addvl, addpl
            result_.written = 1U << first();
        return result_;
    }

private:
    [[nodiscard]] bool is(std::uint32_t mask, std::uint32_t value) const
    {
        return (word_ & mask) == value;
    }
    [[nodiscard]] bool has(unsigned bit) const { return bits(word_, bit, 1) != 0; }
    [[nodiscard]] std::uint8_t first() const { return bits(word_, 0, 5); }
    [[nodiscard]] std::uint8_t base() const { return bits(word_, 5, 5); }
    [[nodiscard]] bool is_vector() const { return has(26); }

    void write(std::uint8_t reg) { result_.written |= reg == sp ? 0 : 1U << reg; }

    void go(Flow flow, unsigned first_bit, unsigned count)
    {
        result_.flow = flow;
        result_.target = address_ + instruction_size * signed_bits(word_, first_bit, count);
    }

    void decode_flow()
    {
        if (is(0x7c000000, 0x14000000)) {
            go(has(31) ? Flow::call : Flow::jump, 0, 26);
        } else if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) {
            go(Flow::branch, 5, 19);
        } else if (is(0x7e000000, 0x36000000)) {
            go(Flow::branch, 5, 14);
        } else if (is(0xfe000000, 0xd6000000)) {
            constexpr std::array flows{Flow::jump, Flow::call, Flow::ret, Flow::trap};
            result_.flow = flows.at(std::min(bits(word_, 21, 3), 3U));
            result_.base = is(0xfffffbff, 0xd65f0bff) ? std::uint8_t{lr} : base();
        } else if (is(0xff000000, 0xd4000000) && !result_.is_system_call()) {
            result_.flow = Flow::trap;
        }
        if (result_.flow == Flow::call)
            write(lr);
    }

    void decode_arithmetic()
    {
        if (is(0xbf800000, 0x91000000)) { // add and sub of a constant
            const auto amount = static_cast<std::int32_t>(bits(word_, 10, 12) << 12 * has(22));
            assign(base(), has(30) ? -amount : amount);
        } else if (is(0xffe0ffe0, 0xaa0003e0) && first() != sp && bits(word_, 16, 5) != sp) {
            assign(bits(word_, 16, 5), 0);
        } else if (is(0x3fe00000, 0x0b200000) || is(0x3f000000, 0x11000000) ||
                   (is(0x1f800000, 0x12000000) && bits(word_, 29, 2) != 3)) {
            result_.written = 1U << first();
        } else {
            write(first());
        }
    }

    void assign(std::uint8_t from, std::int32_t offset)
    {
        result_.move = Move::assign;
        result_.reg = first();
        result_.base = from;
        result_.offset = offset;
        result_.written = 1U << first();
    }

    /// `mode` is 1 to add the offset to the base afterwards, and 3 to add it first.
    void access(bool loads, bool is_whole, std::int64_t offset, unsigned mode)
    {
        result_.base = base();
        result_.offset = static_cast<std::int32_t>(mode == 1 ? 0 : offset);
        result_.base_step = static_cast<std::int32_t>(mode % 2 == 1 ? offset : 0);
        if (is_vector())
            return;
        if (loads)
            write(first());
        if (is_whole) {
            result_.move = loads ? Move::load : Move::store;
            result_.reg = first() == sp ? Instruction::no_register : first();
        }
    }

    void decode_pair()
    {
        const unsigned size = bits(word_, 30, 2);
        const unsigned scale = is_vector()             ? 4U << size
                               : size == 2             ? 8
                               : size == 1 && !has(22) ? 16
                                                       : 4;
        access(has(22), size == 2, signed_bits(word_, 15, 7) * scale, bits(word_, 23, 2));
        const std::uint8_t second = bits(word_, 10, 5);
        if (result_.move != Move::none && second != sp)
            result_.second = second;
        if (has(22) && !is_vector())
            write(second);
    }

    /// ld1 and its like, which then step their base.
    void decode_structures()
    {
        constexpr std::array<std::uint8_t, 16> counts{4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
        const int count = counts.at(bits(word_, 12, 4));
        if (!has(24) && bits(word_, 16, 5) == sp && count != 0)
            access(has(22), false, std::int64_t{count} * (has(30) ? 16 : 8), 1);
        else
            result_.written = 1U << base();
    }

    void decode_memory()
    {
        const unsigned size = bits(word_, 30, 2);
        const unsigned kind = bits(word_, 22, 2);
        const bool prefetches = size == 3 && kind == 2;
        const bool loads = kind != 0 && !prefetches;
        const bool is_whole = size == 3 && kind <= 1;
        if (is(0x3a000000, 0x28000000))
            decode_pair();
        else if (is(0x3b200000, 0x38000000))
            access(loads, is_whole, signed_bits(word_, 12, 9), bits(word_, 10, 2));
        else if (is(0x3b000000, 0x39000000))
            access(loads, is_whole, bits(word_, 10, 12) << size, 0);
        else if (is(0xbe800000, 0x0c800000))
            decode_structures();
        else if (!is_vector() && (loads || !is(0x3b200c00, 0x38200800)))
            write(first());
    }

    std::uint32_t word_;
    std::uint64_t address_;
    Instruction result_;
};

} // namespace

Instruction decode(std::uint32_t word, std::uint64_t address)
{
    return Decoder(word, address).decode();
}

std::optional<Instruction> decode(ByteView code, std::uint64_t address)
{
    if (code.size() < instruction_size)
        return std::nullopt;
    return decode(ByteCursor(code).read<std::uint32_t>(), address);
}

std::optional<Instruction> instruction_at(const CodeWindow& code, std::uint64_t address)
{
    return address % instruction_size == 0 ? decode(code.from(address), address) : std::nullopt;
}

std::vector<std::uint64_t> find_code(const CodeWindow& code, const Pattern& pattern)
{
    auto found = code.find_all(pattern);
    std::erase_if(found, [](std::uint64_t address) { return address % instruction_size != 0; });
    return found;
}

std::size_t filler_length(ByteView code)
{
    constexpr std::uint32_t nop = 0xd503201f;
    const auto instruction = decode(code, 0);
    return instruction && (instruction->word == nop || instruction->word == 0) ? instruction_size
                                                                               : 0;
}

} // namespace cctrace::arm64
