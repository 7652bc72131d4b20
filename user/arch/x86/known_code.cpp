// SPDX-License-Identifier: GPL-2.0-only
//
// Code is known by its bytes: stripped and static programs have no names for it.
#include "arch/x86/known_code.hpp"

#include <algorithm>

namespace cctrace::x86 {

namespace {

const Pattern& endbr64()
{
    static const Pattern pattern = "f3 0f 1e fa";
    return pattern;
}

/// Makes a root of the code from `start` to the first instruction after which it cannot go on.
void set_root(CodeWindow& code, std::uint64_t start, const char* note)
{
    constexpr std::uint64_t max_bytes = 64;
    auto end = start;
    while (const auto instruction = instruction_at(code, end)) {
        end += instruction->length;
        if (!instruction->falls_through() || end - start > max_bytes)
            break;
    }
    code.rules.set({start, end}, Rule::of_kind(CCTRACE_RULE_ROOT, note));
}

/// The walker looks up the byte before a return address, even if no call put that on the stack.
void plant_root(CodeWindow& code, std::uint64_t start, const char* note)
{
    set_root(code, start, note);
    code.rules.set({start - 1, start}, code.rules.at(start - 1).with_flags(CCTRACE_RULE_PLANTED));
}

void correct_signal_returns(CodeWindow& code)
{
    static const Pattern forms[]{
        "48 c7 c0 0f 00 00 00 0f 05", // mov $SYS_rt_sigreturn, %rax; syscall
        "b8 0f 00 00 00 0f 05",
    };
    const auto rule = Rule::of_kind(CCTRACE_RULE_SIGNAL, "the call of rt_sigreturn");
    for (const auto& form : forms) {
        for (const auto start : code.find_all(form)) {
            if (code.rules.at(start).kind == CCTRACE_RULE_SIGNAL)
                continue;
            code.rules.set({start, start + form.size()}, rule);
            code.rules.fill({start - 1, start}, rule);
        }
    }
}

/// Parent and child run the same instructions after clone(), until they test its result.
void correct_clones(CodeWindow& code)
{
    // syscall; test %rax, %rax; jl error; jz child; ret
    static const Pattern glibc = "0f 05 48 85 c0 7c ?? 74 01 c3";
    // syscall; test %eax, %eax; jnz parent; xor %ebp, %ebp; pop %rdi; call *%r9
    static const Pattern musl = "0f 05 85 c0 75 ?? 31 ed 5f 41 ff d1";
    constexpr std::uint64_t musl_child = 6;

    const auto rule = call_rule("clone").with_flags(CCTRACE_RULE_CLONE);
    for (const auto start : code.find_all(glibc))
        code.rules.fill({start, start + glibc.size()}, rule);
    for (const auto start : code.find_all(musl)) {
        code.rules.set({start, start + musl_child}, rule);
        set_root(code, start + musl_child, "the start of a thread");
    }
}

/// From the load of rsp on, setcontext() and swapcontext() belong to the context at rdx.
void correct_context_switches(CodeWindow& code)
{
    static const Pattern loads = "48 8b a2 a0 00 00 00 48 8b 9a 80 00 00 00 48 8b 6a 78 "
                                 "4c 8b 62 48 4c 8b 6a 50 4c 8b 72 58 4c 8b 7a 60";
    static const Pattern push_ip = "48 8b 8a a8 00 00 00 51";
    constexpr std::uint64_t load_sp_size = 7;
    constexpr std::uint64_t max_bytes = 512;

    // A new context resumes at the first instruction of a function, so the address is exact.
    const auto pushed = call_rule("a switch of contexts").with_flags(CCTRACE_RULE_INTERRUPTS);
    auto in_context = pushed.with_flags(CCTRACE_RULE_NEW_STACK);
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot)
        in_context = in_context.with_saved(slot, CCTRACE_SAVED_AT_REG, ucontext_offsets[slot], rdx);

    for (const auto start : code.find_all(loads)) {
        auto address = start + loads.size();
        code.rules.set({start + load_sp_size, address}, in_context);
        // Code for shadow stacks may come first.
        while (address < start + max_bytes && !code.has(address, push_ip))
            ++address;
        if (!code.has(address, push_ip))
            continue;
        code.rules.set({address, address + push_ip.size()}, in_context);
        for (address += push_ip.size(); address < start + max_bytes;) {
            const auto instruction = instruction_at(code, address).value_or(Instruction{});
            code.rules.set({address, address + instruction.length}, pushed);
            address += instruction.length;
            if (!instruction.falls_through())
                break;
        }
    }
}

void correct_makecontext(CodeWindow& code)
{
    // __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi
    static const Pattern start_context = "48 89 dc 48 8b 3c 24 48 85 ff";
    for (const auto start : code.find_all(start_context))
        plant_root(code, with_endbr64(code, start), "the start of a context");
}

void correct_boost_context(CodeWindow& code, CodeReader& reader)
{
    // jump_fcontext: lea -N(%rsp), %rsp; stmxcsr (%rsp); fnstcw 4(%rsp)
    static const Pattern save = "0f ae 1c 24 d9 7c 24 04";
    static const Pattern make_room = "48 8d 64 24 ??";
    // ontop_fcontext has this first: mov %rdx, %r8
    static const Pattern keep_function = "49 89 d0";
    // make_fcontext: mov %rdi, %rax; and $-16, %rax; lea -N(%rax), %rax
    static const Pattern make = "48 89 f8 48 83 e0 f0 48 8d 40";
    // It ends so: ret; trampoline: push %rbp; jmp *%rbx; finish: xor %rdi, %rdi
    static const Pattern trampoline = "55 ff e3";
    static const Pattern finish = "48 31 ff e8";
    constexpr auto note = "Boost.Context";

    for (auto start : code.find_all(save)) {
        if (!code.has(start -= make_room.size(), make_room))
            continue;
        if (code.has(start - keep_function.size(), keep_function))
            start -= keep_function.size();
        reader.read_function(
            {.address = with_endbr64(code, start), .note = note, .swaps_stacks = true});
    }
    for (const auto start : code.find_all(make))
        reader.read_function({with_endbr64(code, start), note});
    for (const auto end : code.find_all(finish)) {
        const auto jump = with_endbr64(code, end) - trampoline.size();
        if (!code.has(jump, trampoline))
            continue;
        plant_root(code, with_endbr64(code, jump), "the start of a fiber");
        set_root(code, jump + trampoline.size(), "the start of a fiber");
    }
}

/// Whether `run` is whole instructions, with two calls and no branch until after the second.
bool ends_in_two_calls(const CodeWindow& code, Range run)
{
    using Flow = Instruction::Flow;
    unsigned calls = 0;
    while (run.start < run.end) {
        const auto instruction = instruction_at(code, run.start);
        if (!instruction)
            return false;
        if (instruction->flow == Flow::call)
            ++calls;
        else if (instruction->flow != Flow::next && calls < 2)
            return false;
        run.start += instruction->length;
    }
    return run.start == run.end && calls == 2;
}

/// To reach a handler, libgcc overwrites its own saved registers and return address with the
/// handler's, calls a hook for debuggers, and returns. From the first call on, its callers are
/// gone.
void correct_exception_returns(CodeWindow& code)
{
    // mov (%rbp), %rbp; mov %rcx, %rsp
    static const Pattern leave_for_handler = "48 8b 6d 00 48 89 cc";
    static const Pattern call = "e8";
    // From the first call; a build for shadow stacks also unwinds those on the way.
    constexpr std::uint64_t max_bytes = 256;
    const auto rule = Rule::of_kind(CCTRACE_RULE_NONE, "an exception is replacing this frame");

    for (const auto end : code.find_all(leave_for_handler))
        for (auto start = end - max_bytes; start != end; ++start)
            if (code.has(start, call) && ends_in_two_calls(code, {start, end})) {
                code.rules.set({start, end + leave_for_handler.size()}, rule);
                break;
            }
}

/// glibc's __memcpy_chk() and its like run on into the unchecked function, through padding that
/// the FDE of neither may cover.
void correct_fortified_entries(CodeWindow& code, CodeReader& reader)
{
    // cmp %rdx, %rcx; jb __chk_fail
    static const Pattern check = "48 39 d1 0f 82 ?? ?? ?? ??";
    for (const auto start : code.find_all(check))
        if (const auto end = start + check.size();
            !code.rules.is_gap(start) && !code.rules.is_gap(code.skip_filler(end)))
            reader.read_function({end, "the padding after a fortified function's check"});
}

/// In a frame that it has realigned, GCC says where registers are saved by way of rbp, and goes on
/// saying so after the epilogue has restored rbp. The caller's frame would be taken for this one.
void correct_realigned_epilogues(CodeWindow& code)
{
    const auto by_rbp = [](const cctrace_saved& saved) {
        return saved.how == CCTRACE_SAVED_AT_REG && saved.reg == rbp;
    };
    const auto restores_rbp = [](const Instruction& instruction) {
        return instruction.move == Instruction::Move::leave ||
               (instruction.move == Instruction::Move::pop && instruction.reg == rbp);
    };
    std::vector<Range> epilogues;
    code.rules.for_each_run(code.rules.window(), [&](Range run, const Rule& rule) {
        if (by_rbp(rule.saved[CCTRACE_SLOT_BP]) && !(rule.flags & CCTRACE_RULE_LOAD_CFA))
            epilogues.push_back(run);
    });

    std::uint64_t restored_at = 0;
    for (const auto run : epilogues) {
        auto rule = code.rules.at(run.start);
        rule.note = "the end of a realigned frame";
        std::ranges::replace_if(rule.saved, by_rbp, cctrace_saved{CCTRACE_SAVED_SAME, 0, 0});
        for (auto address = run.start; address < run.end;) {
            const auto instruction = instruction_at(code, address).value_or(Instruction{});
            const bool restored = address == restored_at;
            if (restored)
                code.rules.set({address, address + instruction.length}, rule);
            address += instruction.length;
            if (restores_rbp(instruction) || (restored && instruction.falls_through()))
                restored_at = address;
        }
    }
}

/// The bytes on top of the return address, if a part of a PLT starts at `address`.
std::optional<std::int32_t> pushed_at_plt_stub(const CodeWindow& code, std::uint64_t address)
{
    static const std::pair<Pattern, std::int32_t> stubs[]{
        {"ff 25", 0},                         // jmp *slot(%rip)
        {"f2 ff 25", 0},                      // bnd jmp *slot(%rip)
        {"68 ?? ?? ?? 00 e9", 0},             // push $index; jmp head
        {"68 ?? ?? ?? 00 f2 e9", 0},          // push $index; bnd jmp head
        {"ff 35 ?? ?? ?? ?? ff 25", 8},       // head: push got+8(%rip); jmp *got+16(%rip)
        {"ff 35 ?? ?? ?? ?? f2 ff 25", 8},    // the same with bnd
        {"41 bb ?? ?? ?? 00 ff 25", 0},       // mold: mov $index, %r11d; jmp *slot(%rip)
        {"41 53 ff 35 ?? ?? ?? ?? ff 25", 0}, // mold's head: push %r11, then as above
    };
    if (code.has(address, endbr64()))
        address += endbr64().size();
    for (const auto& [pattern, pushed] : stubs)
        if (code.has(address, pattern))
            return pushed;
    return std::nullopt;
}

/// Whether only filler lies between `address` and a rule, or the start of the window. Elsewhere,
/// bytes that look like a stub may be the middle of some other instruction.
bool ends_code(const CodeWindow& code, std::uint64_t address)
{
    constexpr std::uint64_t max_filler = 64;
    for (auto start = address; address - start < max_filler; --start)
        if (!code.rules.is_gap(start - 1))
            return code.skip_filler(start) == address;
    return false;
}

} // namespace

std::uint64_t with_endbr64(const CodeWindow& code, std::uint64_t address)
{
    return code.has(address - endbr64().size(), endbr64()) ? address - endbr64().size() : address;
}

void correct_known_code(CodeWindow& code, CodeReader& reader)
{
    correct_signal_returns(code);
    correct_clones(code);
    correct_context_switches(code);
    correct_makecontext(code);
    correct_boost_context(code, reader);
    correct_exception_returns(code);
    correct_fortified_entries(code, reader);
    correct_realigned_epilogues(code);
    correct_retpolines(code);
    correct_libffi(code);
    correct_stg_run(code, reader);
}

void read_plt_stubs(CodeWindow& code, CodeReader& reader)
{
    constexpr std::uint64_t alignment = 8;
    // A stub is aligned, or is the second half of an entry: push $index, after jmp *slot(%rip).
    constexpr std::uint64_t second_half = 6;

    const auto read_stub = [&](std::uint64_t address) {
        const auto pushed = pushed_at_plt_stub(code, address);
        if (pushed)
            reader.read_function({address, "a PLT", *pushed});
        return pushed.has_value();
    };
    for (const auto gap : code.uncovered())
        for (auto address = gap.start - gap.start % alignment; address < gap.end;
             address += alignment)
            if (ends_code(code, address) && read_stub(address))
                read_stub(address + second_half);
}

} // namespace cctrace::x86
