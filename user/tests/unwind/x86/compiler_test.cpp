// SPDX-License-Identifier: GPL-2.0-only
#include "../compiled_file.hpp"
#include "../libdw_check.hpp"
#include "arch/x86/instruction.hpp"
#include "base/file.hpp"
#include "binary/elf_file.hpp"
#include "tests/support/catch.hpp"

#include <dwarf.h>

#include <random>

using namespace cctrace;
using namespace cctrace::test;
using namespace cctrace::x86;

namespace {

const std::string programs = BUILD_DIR "/tests/unwind-programs/";
const std::string libraries = "/usr/lib/x86_64-linux-gnu/";

Bytes contents_of(const std::string& path)
{
    const std::string text = read_file(path).value();
    return {text.begin(), text.end()};
}

template <typename T>
void append(Bytes& to, const T& value)
{
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&value);
    to.insert(to.end(), bytes, bytes + sizeof value);
}

constexpr std::uint64_t text = 0x1000;

/// A file with one function at `text`, and an FDE for it that has `program`.
Bytes file_with(const Bytes& program, const Bytes& code = Bytes(256, 0xf4))
{
    Elf64_Ehdr header{};
    std::memcpy(header.e_ident, ELFMAG "\2\1\1", 7);
    header.e_machine = EM_X86_64;
    header.e_phoff = sizeof header;
    header.e_phnum = 2;
    Bytes file;
    append(file, header);
    append(file, Elf64_Phdr{PT_LOAD, PF_R | PF_X, text, text, 0, code.size(), code.size(), 0});
    const auto frames = text + code.size();
    append(file, Elf64_Phdr{PT_LOAD, PF_R, frames, frames, 0, 1 << 30, 1 << 30, 0});
    file.resize(text);
    file.insert(file.end(), code.begin(), code.end());

    file.insert(file.end(), {20,  0,    0,
                             0,   0,    0,
                             0,   0,    1,
                             'z', 'R',  0,
                             1,   0x78, 16,
                             1,   0x1b, DW_CFA_def_cfa,
                             7,   8,    DW_CFA_offset | 16,
                             1,   0,    0});
    append<std::uint32_t>(file, 13 + program.size());
    append<std::uint32_t>(file, file.size() - frames);
    append<std::uint32_t>(file, text - file.size());
    append<std::uint32_t>(file, code.size());
    file.push_back(0);
    file.insert(file.end(), program.begin(), program.end());
    return file;
}

std::string rule_for(const Bytes& program, std::uint64_t offset = 0)
{
    return TableCompiler(memory_file(file_with(program))).describe(text + offset);
}

Bytes cfa_expression(Bytes expression)
{
    expression.insert(expression.begin(),
                      {DW_CFA_def_cfa_expression, static_cast<std::uint8_t>(expression.size())});
    return expression;
}

/// Throws if a piece is invalid.
void compile_all(const Bytes& bytes)
{
    CompiledFile file(memory_file(bytes));
    for (const std::uint64_t piece : file.compiler.code_pieces())
        file.piece_at(piece << CCTRACE_PIECE_SHIFT);
}

} // namespace

TEST_CASE("rules match libdw's rows in a sample of the system's libraries")
{
    LibdwCheck check;
    for (const auto* name : {"libc.so.6", "ld-linux-x86-64.so.2", "libm.so.6", "libstdc++.so.6",
                             "libgcc_s.so.1", "libcrypto.so.3", "libzstd.so.1"})
        check.add_file(libraries + name);
    INFO(check.summary());
    CHECK(check.files == 7);
    CHECK(check.rows > 100'000);
    CHECK(check.mismatches.empty());
    CHECK(check.inexpressible_rows() == 0);
}

TEST_CASE("a rule is described in words")
{
    const Bytes program{DW_CFA_advance_loc | 1,
                        DW_CFA_def_cfa_offset,
                        16,
                        DW_CFA_offset | 6,
                        2,
                        DW_CFA_remember_state,
                        DW_CFA_advance_loc | 3,
                        DW_CFA_def_cfa_register,
                        6,
                        DW_CFA_advance_loc | 1,
                        DW_CFA_restore_state};
    CHECK(rule_for(program, 0) == "CFA = rsp+8, return address at CFA-8 (.eh_frame)");
    CHECK(rule_for(program, 4) ==
          "CFA = rbp+16, return address at CFA-8, rbp at CFA-16 (.eh_frame)");
    CHECK_THAT(rule_for(program, 3), StartsWith("CFA = rsp+16,"));
    CHECK(rule_for(program, 5) == rule_for(program, 3));
    CHECK(rule_for(program, 256) == "no unwind data");
    CHECK(rule_for({DW_CFA_undefined, 16}) == "the outermost frame (.eh_frame)");
    CHECK_THAT(rule_for({DW_CFA_register, 16, 5}), ContainsSubstring("return address = rdi"));
    CHECK_THAT(rule_for(cfa_expression({DW_OP_breg7, 8, DW_OP_breg9, 0, DW_OP_lit8, DW_OP_mul,
                                        DW_OP_plus, DW_OP_deref, DW_OP_plus_uconst, 8})),
               StartsWith("CFA = [rsp+r9*8+8]+8,"));
}

TEST_CASE("what no rule can express is named, and costs only its own rows")
{
    const auto [program, reason] = GENERATE(table<Bytes, const char*>({
        {cfa_expression({DW_OP_breg7, 0, DW_OP_deref, DW_OP_deref, DW_OP_deref}), "loads"},
        {cfa_expression({DW_OP_skip, 0xfd, 0xff}), "a branch"},
        {cfa_expression({DW_OP_plus}), "empties its stack"},
        {cfa_expression({DW_OP_lit8}), "based on no register"},
        {{DW_CFA_def_cfa_register, 17}, "other than the general ones"},
        {{DW_CFA_def_cfa_offset, 0x80, 0x80, 0x80, 0x80, 0x08}, "2 GiB"},
        {{DW_CFA_offset | 16, 0xff, 0xff, 0x03}, "out of reach"},
        {{DW_CFA_restore_state}, "nothing remembered"},
        {Bytes(100, DW_CFA_remember_state), "too deeply"},
        {{0x3f, 0}, "unknown call frame instruction"},
        {{DW_CFA_def_cfa_offset}, "cut short"},
    }));
    Bytes later{DW_CFA_advance_loc | 8};
    later.insert(later.end(), program.begin(), program.end());
    CHECK_THAT(rule_for(later, 7), StartsWith("CFA = rsp+8,"));
    CHECK_THAT(rule_for(later, 8), StartsWith("unsupported rule: ") && ContainsSubstring(reason));
}

TEST_CASE("an empty FDE is believed unless the code makes a frame")
{
    const auto last_rule = [](const Bytes& code) {
        return TableCompiler(memory_file(file_with({}, code))).describe(text + 1);
    };
    CHECK(last_rule({0x90, 0xc3}) == "CFA = rsp+8, return address at CFA-8 (.eh_frame)");
    // push %rbx; pop %rbx; ret
    CHECK(last_rule({0x53, 0x5b, 0xc3}) ==
          "CFA = rsp+16, return address at CFA-8, rbx at CFA-16 (a guess from the instructions)");
    // With its pop missing, the code contradicts itself.
    CHECK(last_rule({0x53, 0x90, 0xc3}) == "no unwind data");
}

TEST_CASE("a separate debug file is asked for once, and only for code without rules")
{
    int asked = 0;
    const auto find = [&] { return ++asked, open_file(programs + "chain-debug-frame.debug"); };
    CompiledFile whole(open_file(programs + "chain-debug-frame"), find);
    const auto text_section =
        *ElfFile::open(open_file(programs + "chain-debug-frame"))->section(".text");
    const Range code{text_section.sh_offset, text_section.sh_offset + text_section.sh_size};
    CHECK_THAT(whole.compiler.describe(code.start), ContainsSubstring("(.debug_frame)"));
    CHECK(asked == 0);

    const auto differences_of = [&](CompiledFile file) {
        std::size_t count = 0;
        for (auto offset = code.start; offset < code.end; ++offset) {
            const auto& truth = whole.rule_at(offset);
            const auto& rule = file.rule_at(offset);
            count += rule.kind != CCTRACE_RULE_NONE &&
                     (rule.flags != truth.flags || rule.cfa_offset != truth.cfa_offset);
        }
        return count;
    };
    const auto stripped = programs + "chain-debug-frame.stripped";
    CHECK(differences_of(CompiledFile(open_file(stripped))) > 100);
    CHECK(differences_of(CompiledFile(open_file(stripped), find)) == 0);
    CHECK(asked == 1);
}

TEST_CASE("guesses from the instructions agree with the unwind data that was hidden from them")
{
    auto bytes = contents_of(libraries + "libc.so.6");
    CompiledFile known(memory_file(bytes));
    const auto image = ElfFile::open(memory_file(bytes));
    for (const auto* name : {".eh_frame", ".eh_frame_hdr"})
        std::memset(&bytes[image->section(name)->sh_offset], 0, image->section(name)->sh_size);
    CompiledFile guessed(memory_file(bytes));

    std::size_t instructions = 0, covered = 0, wrong = 0, unflagged = 0;
    const auto& section = *image->section(".text");
    for (auto offset = section.sh_offset; offset < section.sh_offset + section.sh_size;) {
        const auto code = ByteView(bytes).subspan(offset);
        const auto& truth = known.rule_at(offset);
        const auto& guess = guessed.rule_at(offset);
        offset += decode(code, 0).value_or(Instruction{}).length;
        if (truth.kind != CCTRACE_RULE_PLAIN || filler_length(code) != 0)
            continue;
        ++instructions;
        if (guess.kind == CCTRACE_RULE_NONE)
            continue;
        ++covered;
        if (guess.cfa_reg == truth.cfa_reg && guess.cfa_offset != truth.cfa_offset)
            ++(guess.flags & CCTRACE_RULE_GUESS ? wrong : unflagged);
    }
    CHECK(instructions > 200'000);
    CHECK(covered > instructions * 9 / 10);
    CHECK(wrong < covered / 500);
    CHECK(unflagged == 0);
}

TEST_CASE("what is no ELF file of a known machine has valid pieces that say so")
{
    auto other_machine = file_with({});
    other_machine[offsetof(Elf64_Ehdr, e_machine)] = EM_RISCV;
    std::vector<UniqueFd> files;
    files.push_back(memory_file({}));
    files.push_back(memory_file(Bytes(100'000, 'x')));
    files.push_back(memory_file(other_machine));
    files.push_back(open_file("."));
    files.emplace_back();
    for (auto& descriptor : files) {
        CompiledFile file(std::move(descriptor));
        CHECK(file.compiler.code_pieces().empty());
        CHECK(file.rule_at(text).kind == CCTRACE_RULE_UNKNOWN_FORMAT);
        CHECK(file.rule_at(CCTRACE_FRAME_OFFSET).kind == CCTRACE_RULE_UNKNOWN_FORMAT);
    }
}

TEST_CASE("a file that shrinks while it is open loses its rules, and nothing else")
{
    const auto descriptor = memory_file(contents_of(libraries + "libc.so.6"));
    CompiledFile file(UniqueFd(::dup(descriptor.get())));
    const auto pieces = file.compiler.code_pieces();
    REQUIRE(pieces.size() > 10);
    CHECK(file.piece_at(pieces[1] << CCTRACE_PIECE_SHIFT)->nr_rows > 100);
    REQUIRE(::ftruncate(descriptor.get(), 0) == 0);
    CHECK(file.piece_at(pieces[2] << CCTRACE_PIECE_SHIFT)->nr_rows == 1);
}

TEST_CASE("damaged and cut files give valid pieces")
{
    const std::string name = GENERATE("chain-lld", "chain-debug-frame", "chain-bfd.sectionless");
    const auto sound = contents_of(programs + name);
    std::mt19937_64 random(4);
    for (int round = 0; round < 300; ++round) {
        auto bytes = sound;
        for (auto changes = 1 + random() % 200; changes > 0; --changes)
            bytes[random() % bytes.size()] = random() % 2 ? random() : 0xff;
        if (round % 5 == 0)
            bytes.resize(random() % bytes.size());
        REQUIRE_NOTHROW(compile_all(bytes));
    }
}
