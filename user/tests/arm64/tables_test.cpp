// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arm64/instruction.hpp"
#include "arch/arm64/operands.hpp"
#include "base/file.hpp"
#include "symbols/plt.hpp"
#include "tests/support/catch.hpp"
#include "tests/unwind/compiled_file.hpp"
#include "tests/unwind/libdw_check.hpp"

#include <cstring>
#include <set>

using namespace cctrace;
using namespace cctrace::test;

namespace {

const std::string libraries = BUILD_DIR "/tests/arm64-libraries/";

Bytes contents_of(const std::string& name)
{
    const std::string text = read_file(libraries + name).value();
    return {text.begin(), text.end()};
}

/// Where the caller's sp and its return address are, if that follows from sp.
auto way_back(const cctrace_rule& rule)
{
    const cctrace_saved& ip = rule.saved[CCTRACE_SLOT_IP];
    return std::pair(rule.cfa_offset, ip.how == CCTRACE_SAVED_AT_CFA ? ip.offset : 0);
}

} // namespace

TEST_CASE("rules match libdw's rows in Debian's libraries for arm64")
{
    LibdwCheck check;
    for (const auto* name : {"libc.so.6", "ld-linux-aarch64.so.1", "libm.so.6", "libstdc++.so.6",
                             "libgcc_s.so.1", "libcrypto.so.3", "libzstd.so.1"})
        check.add_file(libraries + name);
    INFO(check.summary());
    CHECK(check.files == 7);
    CHECK(check.rows > 100'000);
    CHECK(check.mismatches.empty());
    CHECK(check.inexpressible_rows() == 0);
}

TEST_CASE("guesses from the instructions agree with the unwind data that was hidden from them")
{
    Bytes bytes = contents_of("libc.so.6");
    CompiledFile known(memory_file(bytes));
    const auto image = ElfFile::open(memory_file(bytes));
    for (const auto* name : {".eh_frame", ".eh_frame_hdr"})
        std::memset(&bytes[image->section(name)->sh_offset], 0, image->section(name)->sh_size);
    CompiledFile guessed(memory_file(bytes));

    std::size_t instructions = 0, covered = 0, wrong = 0, unflagged = 0;
    const auto& text = *image->section(".text");
    for (auto offset = text.sh_offset; offset < text.sh_offset + text.sh_size; offset += 4) {
        const auto& truth = known.rule_at(offset);
        const auto& guess = guessed.rule_at(offset);
        if (truth.cfa_reg != CCT_SP || arm64::filler_length(ByteView(bytes).subspan(offset)) != 0)
            continue;
        ++instructions;
        covered += guess.kind != CCTRACE_RULE_NONE;
        // While a return address is both in x30 and on the stack, either is right.
        const auto [found, expected] = std::pair(way_back(guess), way_back(truth));
        if (guess.cfa_reg == CCT_SP && (found.first != expected.first ||
                                        (found.second && expected.second && found != expected)))
            ++(guess.flags & CCTRACE_RULE_GUESS ? wrong : unflagged);
    }
    CHECK(instructions > 200'000);
    CHECK(covered > instructions * 9 / 10);
    CHECK(wrong < covered / 500);
    CHECK(unflagged == 0);
}

TEST_CASE("every instruction of a PLT has a certain rule, and each stub a name")
{
    const auto library = ElfFile::open(open_file(libraries + "libzstd.so.1"));
    const auto& section = *library->section(".plt");
    CompiledFile file(open_file(libraries + "libzstd.so.1"));
    CHECK(file.compiler.describe(section.sh_offset + 4) ==
          "CFA = sp+16, return address at CFA-8, x19 unknown, x20 unknown, x21 unknown, "
          "x22 unknown (a linker's stub)");

    Plt plt(*library);
    std::set<std::string_view> names;
    for (auto at = section.sh_addr + 32; at < section.sh_addr + section.sh_size; at += 4) {
        CHECK(file.compiler.has_no_frame(at - section.sh_addr + section.sh_offset));
        names.insert(plt.stub_at(at).value().target);
    }
    CHECK(names.contains("memcpy"));
    CHECK(names.size() == section.sh_size / 16 - 2);
}

TEST_CASE("the operands of USDT markers")
{
    const auto fetch = [](const char* text) {
        return arm64::fetch_operand(text, {}).value_or("-");
    };
    CHECK(fetch("w3") == "%x3");
    CHECK(fetch("-7") == "\\-7");
    CHECK(fetch("[sp,76]") == "+76(%sp)");
    CHECK(fetch("[x19]") == "+0(%x19)");
    for (const char* bad : {"", "x31", "v0", "[", "[x0,x1]", "[x0,:lo12:name]"})
        CHECK(fetch(bad) == "-");
}
