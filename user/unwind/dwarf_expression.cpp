// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/dwarf_expression.hpp"

#include <dwarf.h>

#include <utility>

namespace cctrace {

namespace {

constexpr std::size_t max_expression_bytes = 256;

bool is_constant(const Formula& value)
{
    return value.base == Formula::constant && !value.scale && !value.loaded;
}

Formula add(Formula left, Formula right)
{
    if (is_constant(left) || (left.base == Formula::constant && !is_constant(right)))
        std::swap(left, right);
    if (is_constant(right)) {
        (left.loaded ? left.addend : left.offset) += right.offset;
        return left;
    }
    if (left.loaded || right.loaded || left.scale ||
        (right.scale && right.base != Formula::constant) || right.base == Formula::frame_address)
        throw BadData{"an expression that adds too many terms"};
    left.index = right.scale ? right.index : right.base;
    left.scale = right.scale ? right.scale : 1;
    left.offset += right.offset;
    return left;
}

Formula multiply(const Formula& value, std::uint64_t factor)
{
    if (is_constant(value))
        return {.offset = value.offset * factor};
    if (value.base >= Formula::constant || value.scale || value.loaded || factor > UINT8_MAX)
        throw BadData{"an expression that multiplies more than a register"};
    return {.index = value.base,
            .scale = static_cast<std::uint8_t>(factor),
            .offset = value.offset * factor};
}

/// Runs an expression on formulas in place of numbers.
class Reducer {
public:
    explicit Reducer(ByteView expression) : code_(expression) {}

    void push(const Formula& value)
    {
        if (value.unsupported)
            throw BadData{value.unsupported};
        stack_.push_back(value);
    }

    Formula run()
    {
        while (!code_.done())
            step(code_.read<std::uint8_t>());
        return pop();
    }

private:
    Formula pop()
    {
        if (stack_.empty())
            throw BadData{"an expression that empties its stack"};
        const auto value = stack_.back();
        stack_.pop_back();
        return value;
    }

    std::uint64_t pop_constant()
    {
        const auto value = pop();
        if (!is_constant(value))
            throw BadData{"an expression that combines two registers"};
        return value.offset;
    }

    template <typename T>
    void push_constant(T value)
    {
        push({.offset = static_cast<std::uint64_t>(value)});
    }

    void add_to_top(const Formula& value) { push(add(pop(), value)); }
    void multiply_top(std::uint64_t factor) { push(multiply(pop(), factor)); }

    void step(std::uint8_t op)
    {
        if (op >= DW_OP_lit0 && op <= DW_OP_lit31)
            return push_constant(op - DW_OP_lit0);
        if ((op >= DW_OP_breg0 && op <= DW_OP_breg31) || op == DW_OP_bregx) {
            const std::uint64_t reg = op == DW_OP_bregx ? code_.uleb() : op - DW_OP_breg0;
            return push(Formula::of_register(reg, code_.sleb()));
        }
        switch (op) {
        case DW_OP_const1u:
            return push_constant(code_.read<std::uint8_t>());
        case DW_OP_const1s:
            return push_constant(code_.read<std::int8_t>());
        case DW_OP_const2u:
            return push_constant(code_.read<std::uint16_t>());
        case DW_OP_const2s:
            return push_constant(code_.read<std::int16_t>());
        case DW_OP_const4u:
            return push_constant(code_.read<std::uint32_t>());
        case DW_OP_const4s:
            return push_constant(code_.read<std::int32_t>());
        case DW_OP_constu:
            return push_constant(code_.uleb());
        case DW_OP_consts:
            return push_constant(code_.sleb());
        case DW_OP_plus_uconst:
            return add_to_top({.offset = code_.uleb()});
        case DW_OP_plus:
            return add_to_top(pop());
        case DW_OP_minus:
            return add_to_top({.offset = -pop_constant()});
        case DW_OP_mul:
            return multiply_top(pop_constant());
        case DW_OP_deref:
            return push(pop().dereferenced());
        case DW_OP_drop:
            pop();
            return;
        case DW_OP_nop:
            return;
        case DW_OP_and:
            throw BadData{"an expression with DW_OP_and"};
        case DW_OP_bra:
        case DW_OP_skip:
            throw BadData{"an expression with a branch"};
        default:
            throw BadData{"an expression with more than sums, products and loads"};
        }
    }

    ByteCursor code_;
    std::vector<Formula> stack_;
};

} // namespace

Formula Formula::of_register(std::uint64_t reg, std::uint64_t offset)
{
    if (reg >= constant)
        return failure(odd_register);
    return {.base = static_cast<std::uint8_t>(reg), .offset = offset};
}

Formula Formula::dereferenced() const
{
    if (link)
        return failure("an expression with three loads");
    auto result = *this;
    if (loaded)
        result.link = std::exchange(result.addend, 0);
    result.loaded = true;
    return result;
}

Formula reduce_expression(ByteView expression, bool for_register)
{
    if (expression.size() > max_expression_bytes)
        return Formula::failure("an expression that is too long");
    try {
        Reducer reducer(expression);
        if (for_register)
            reducer.push({.base = Formula::frame_address});
        return reducer.run();
    } catch (const BadData& bad) {
        return Formula::failure(bad.why);
    }
}

} // namespace cctrace
