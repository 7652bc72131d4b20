// SPDX-License-Identifier: GPL-2.0-only
#include "fields/predicate.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

namespace cctrace {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr int deepest_nesting = 64;

struct Comparison {
    std::string_view symbol;
    cctrace_relation relation;
    bool negated = false;
};

/// Longer symbols come before those that they begin with.
constexpr auto comparisons = std::to_array<Comparison>({
    {"==", CCTRACE_RELATION_EQUAL},
    {"!=", CCTRACE_RELATION_EQUAL, true},
    {"<=", CCTRACE_RELATION_GREATER, true},
    {">=", CCTRACE_RELATION_LESS, true},
    {"!~", CCTRACE_RELATION_MATCHES, true},
    {"<", CCTRACE_RELATION_LESS},
    {">", CCTRACE_RELATION_GREATER},
    {"&", CCTRACE_RELATION_SHARES_BITS},
    {"~", CCTRACE_RELATION_MATCHES},
});

/// What every event has. An event's own field of such a name comes first.
constexpr auto generic_fields = std::to_array<std::pair<std::string_view, cctrace_operand>>({
    {"comm", CCTRACE_OPERAND_COMM},
    {"COMM", CCTRACE_OPERAND_COMM},
    {"common_comm", CCTRACE_OPERAND_COMM},
    {"cpu", CCTRACE_OPERAND_CPU},
    {"CPU", CCTRACE_OPERAND_CPU},
    {"common_cpu", CCTRACE_OPERAND_CPU},
    {"pid", CCTRACE_OPERAND_PID},
    {"tid", CCTRACE_OPERAND_TID},
    {"common_pid", CCTRACE_OPERAND_TID},
    {"period", CCTRACE_OPERAND_PERIOD},
    {"duration", CCTRACE_OPERAND_PERIOD},
});

constexpr auto units = std::to_array<std::pair<std::string_view, std::uint64_t>>({
    {"", 1},
    {"k", 1 << 10},
    {"kb", 1 << 10},
    {"kib", 1 << 10},
    {"m", 1 << 20},
    {"mb", 1 << 20},
    {"mib", 1 << 20},
    {"g", 1 << 30},
    {"gb", 1 << 30},
    {"gib", 1 << 30},
    {"ns", 1},
    {"us", 1'000},
    {"ms", 1'000'000},
    {"s", 1'000'000'000},
});

/// Decimal with a unit, 0x..., 0... or the symbol of an errno.
std::optional<std::uint64_t> magnitude_of(std::string word)
{
    constexpr int errnos = 256;
    for (int number = 1; word.starts_with('E') && number < errnos; ++number) {
        if (const char* name = ::strerrorname_np(number); name != nullptr && word == name)
            return number;
    }
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    if (word.starts_with("0x"))
        return parse_number<std::uint64_t>(word.substr(2), 16);

    const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    const auto unit =
        std::ranges::find(units, word.substr(digits), [](auto& one) { return one.first; });
    auto number =
        parse_number<std::uint64_t>(word.substr(0, digits), word.starts_with('0') ? 8 : 10);
    if (!number || unit == units.end() || __builtin_mul_overflow(*number, unit->second, &*number))
        return std::nullopt;
    return number;
}

/// Tests come out in the order in which they are written, so every jump goes forward. Those out of
/// a part are aimed once it is known what follows that part.
class Compiler {
public:
    Compiler(const std::vector<Field>& fields, std::string_view event)
        : fields_(fields), event_(event)
    {
    }

    Predicate compile(const std::vector<std::string>& expressions) &&
    {
        Exits exits;
        for (const std::string& expression : expressions) {
            source_ = expression;
            at_ = 0;
            exits = both(std::move(exits), [&] { return disjunction(0); });
            if (!rest().empty())
                fail(rest().starts_with(')') ? "this ')' has no '('" : "expected && or ||");
        }
        aim(exits.if_true, CCTRACE_FILTER_ACCEPT);
        aim(exits.if_false, CCTRACE_FILTER_REJECT);
        return std::move(result_);
    }

private:
    struct Jump {
        std::size_t test;
        __u8 cctrace_test::* target;
    };
    struct Exits {
        std::vector<Jump> if_true, if_false;

        Exits negated() && { return {std::move(if_false), std::move(if_true)}; }
    };

    template <typename Failure = Error>
    [[noreturn]] void fail(std::string_view why)
    {
        constexpr std::size_t shown = 60;
        std::vector<std::string> names = names_of(fields_);
        for (const char* generic : {"comm", "cpu", "pid", "tid"}) {
            if (find_field(fields_, generic) == nullptr)
                names.emplace_back(generic);
        }
        const std::string_view before = source_.substr(0, at_).substr(at_ - std::min(at_, shown));
        throw Failure("{} in '{}<HERE>{}'; {} has {}", why, escape(before),
                      escape(source_.substr(at_, shown)), escape(event_),
                      escape(fmt::format("{}", fmt::join(names, ", "))));
    }

    std::string_view rest()
    {
        at_ = std::min(source_.find_first_not_of(blanks, at_), source_.size());
        return source_.substr(at_);
    }

    bool take(std::string_view symbol)
    {
        const bool found = rest().starts_with(symbol);
        at_ += found ? symbol.size() : 0;
        return found;
    }

    /// What is next, without taking it.
    std::string_view word()
    {
        return rest().substr(0, rest().find_first_of(" \t\r\n()&|=!<>~\"'"));
    }

    void aim(const std::vector<Jump>& jumps, std::size_t target)
    {
        for (const Jump& jump : jumps)
            result_.tests[jump.test].*jump.target = static_cast<__u8>(target);
    }

    template <typename Parse>
    Exits both(Exits left, const Parse& parse_right)
    {
        aim(left.if_true, result_.tests.size());
        Exits right = parse_right();
        std::ranges::copy(left.if_false, std::back_inserter(right.if_false));
        return right;
    }

    Exits disjunction(int depth)
    {
        Exits exits = conjunction(depth);
        while (take("||"))
            exits = both(std::move(exits).negated(), [&] {
                        return conjunction(depth).negated();
                    }).negated();
        return exits;
    }

    Exits conjunction(int depth)
    {
        Exits exits = term(depth);
        while (take("&&"))
            exits = both(std::move(exits), [&] { return term(depth); });
        return exits;
    }

    Exits term(int depth)
    {
        if (depth == deepest_nesting)
            fail("the expression is nested too deeply");
        if (take("!"))
            return term(depth + 1).negated();
        if (!take("("))
            return comparison();
        Exits exits = disjunction(depth + 1);
        if (!take(")"))
            fail("expected ')'");
        return exits;
    }

    Exits comparison()
    {
        const std::size_t index = result_.tests.size();
        if (index == CCTRACE_FILTER_MAX_TESTS)
            fail(fmt::format("there are more than {} comparisons", index));
        cctrace_test test = operand();
        const bool is_text = test.operand >= CCTRACE_OPERAND_CHARS;

        const auto found = std::ranges::find_if(comparisons, [&](const Comparison& one) {
            const bool fits = one.relation == CCTRACE_RELATION_EQUAL ||
                              is_text == (one.relation == CCTRACE_RELATION_MATCHES);
            return fits && !rest().starts_with("&&") && take(one.symbol);
        });
        if (found == comparisons.end())
            fail(is_text ? "expected ==, != or ~ after text"
                         : "expected ==, !=, <, <=, >, >= or & after a number");
        test.relation = is_text ? CCTRACE_RELATION_MATCHES : found->relation;
        test.value = is_text ? glob(found->relation == CCTRACE_RELATION_EQUAL, test) : number(test);
        result_.tests.push_back(test);

        Exits exits{{{index, &cctrace_test::if_true}}, {{index, &cctrace_test::if_false}}};
        return found->negated ? std::move(exits).negated() : exits;
    }

    cctrace_operand operand_for(const Field& field)
    {
        switch (field.kind) {
        case Field::Kind::chars:
            return CCTRACE_OPERAND_CHARS;
        case Field::Kind::data_loc:
            return CCTRACE_OPERAND_DATA_LOC;
        case Field::Kind::rel_loc:
            return CCTRACE_OPERAND_REL_LOC;
        case Field::Kind::other:
            fail("this field is neither a number nor text");
        default:
            return field.is_signed ? CCTRACE_OPERAND_SIGNED : CCTRACE_OPERAND_UNSIGNED;
        }
    }

    cctrace_test operand()
    {
        const std::string_view name = word();
        const Field* field = name == "common_pid" ? nullptr : find_field(fields_, name);
        const auto generic =
            std::ranges::find(generic_fields, name, [](auto& one) { return one.first; });
        cctrace_test test{};
        if (field != nullptr) {
            test.operand = operand_for(*field);
            test.offset = field->offset;
            test.size = field->size;
        } else if (generic != generic_fields.end()) {
            test.operand = generic->second;
        } else if (name.empty()) {
            fail("expected a field");
        } else if (name.ends_with(".ustring")) {
            fail(pointers_are_not_followed);
        } else {
            fail<MissingField>("there is no such field");
        }
        at_ += name.size();
        return test;
    }

    std::uint64_t number(const cctrace_test& test)
    {
        const bool is_signed = test.operand == CCTRACE_OPERAND_SIGNED;
        const std::string_view text = word();
        const bool is_negative = text.starts_with('-');
        const auto magnitude = magnitude_of(std::string(text.substr(is_negative ? 1 : 0)));
        if (!magnitude && test.size == sizeof(std::uint64_t) && rest().starts_with('"'))
            fail(pointers_are_not_followed);
        if (!magnitude)
            fail("expected a whole number of at most 64 bits");
        if (is_negative && !is_signed)
            fail("this field is unsigned, and never negative");
        if (is_signed && !text.starts_with("0x") &&
            *magnitude > (1ULL << 63) - (is_negative ? 0 : 1))
            fail("this number is too large for a signed field");
        at_ += text.size();
        return is_negative ? 0 - *magnitude : *magnitude;
    }

    std::string_view quoted_text()
    {
        if (!take("\"") && !take("'")) {
            const std::string_view bare = word();
            if (bare.empty())
                fail("expected text in quotes");
            at_ += bare.size();
            return bare;
        }
        const std::size_t end = source_.find(source_[at_ - 1], at_);
        if (end == source_.npos)
            fail("the quote is not closed");
        const std::size_t start = std::exchange(at_, end + 1);
        return source_.substr(start, end - start);
    }

    /// Returns where it starts in the result's text.
    std::uint64_t glob(bool is_literal, const cctrace_test& test)
    {
        std::string_view text = quoted_text();
        // The kernel cuts a thread's name short.
        if (test.operand == CCTRACE_OPERAND_COMM && is_literal)
            text = text.substr(0, sizeof(cctrace_thread::comm) - 1);

        const std::size_t start = result_.text.size();
        for (const char c : text) {
            if (is_literal && std::string_view("*?[\\").find(c) != text.npos)
                result_.text += '\\';
            result_.text += c;
        }
        result_.text += '\0';
        if (result_.text.size() > CCTRACE_FILTER_MAX_TEXT)
            fail(fmt::format("there are over {} bytes of text", CCTRACE_FILTER_MAX_TEXT));
        return start;
    }

    static constexpr std::string_view pointers_are_not_followed =
        "this field is a number, and is not followed to text; a probe can fetch that as :ustring";

    const std::vector<Field>& fields_;
    std::string_view event_;
    std::string_view source_;
    std::size_t at_ = 0;
    Predicate result_;
};

} // namespace

Predicate compile_predicate(const std::vector<std::string>& expressions,
                            const std::vector<Field>& fields, std::string_view event)
{
    return Compiler(fields, event).compile(expressions);
}

} // namespace cctrace
