// SPDX-License-Identifier: GPL-2.0-only
// Files whose layout is newer than the usual one, or is not known at all.
#include "../compiled_file.hpp"
#include "binary/elf_symbol_list.hpp"
#include "tests/support/catch.hpp"

using namespace cctrace;
using namespace cctrace::test;

namespace {

/// A copy of one of the test programs, to be changed.
class Copy {
public:
    explicit Copy(const std::string& name)
        : elf_(ElfFile::open(open_file(BUILD_DIR "/tests/unwind-programs/" + name))),
          bytes_(read_at(elf_->fd(), 0, elf_->stamp().size))
    {
    }

    [[nodiscard]] const ElfFile& elf() const { return *elf_; }

    [[nodiscard]] std::uint64_t address_of(std::string_view symbol) const
    {
        return ElfSymbolList::full(*elf_).find_prefix(symbol).start;
    }

    [[nodiscard]] std::uint64_t offset_of(std::string_view function) const
    {
        const auto* text = elf_->section(".text");
        return address_of(function) - text->sh_addr + text->sh_offset;
    }

    void put(std::uint64_t offset, auto value)
    {
        std::memcpy(&bytes_.at(offset), &value, sizeof value);
    }

    /// Gives a section another name of the same length, and another address.
    void replace_section(std::string_view old_name, std::string_view name, std::uint64_t address)
    {
        const auto* section = elf_->section(old_name);
        const auto names = elf_->sections().at(elf_->header().e_shstrndx).sh_offset;
        bytes_.replace(names + section->sh_name, name.size(), name);
        put(elf_->header().e_shoff + (section - elf_->sections().data()) * sizeof(Elf64_Shdr) +
                offsetof(Elf64_Shdr, sh_addr),
            address);
    }

    [[nodiscard]] TableCompiler compiler(std::size_t bytes_before = 0) const
    {
        const std::string all = std::string(bytes_before, 'x') + bytes_;
        return TableCompiler(
            memory_file({reinterpret_cast<const std::uint8_t*>(all.data()), all.size()}));
    }

private:
    std::unique_ptr<ElfFile> elf_;
    std::string bytes_;
};

constexpr std::uint64_t go_text_field = 24;

bool has(const std::string& words, std::string_view part)
{
    UNSCOPED_INFO(words);
    return words.find(part) != std::string::npos;
}

} // namespace

TEST_CASE("Go's table is read when only the module's data says where the code starts")
{
    Copy go("go_scenes");
    go.put(go.elf().section(".gopclntab")->sh_offset + go_text_field, std::uint64_t{0});
    if (go.elf().section(".go.module") == nullptr)
        go.replace_section(".noptrdata", ".go.module", go.address_of("runtime.firstmoduledata"));
    CHECK(has(go.compiler().describe(go.offset_of("main.foo")), "(Go's table of functions)"));
}

TEST_CASE("a Go table of another version gives no rule, and names its version")
{
    Copy go("go_scenes");
    const auto table = go.elf().section(".gopclntab")->sh_offset;
    for (const auto* name : {".debug_frame", ".zdebug_frame"}) {
        if (go.elf().section(name) != nullptr)
            go.replace_section(name, ".gone", 0);
    }
    SECTION("a new magic number")
    {
        go.put(table, 0xfffffff7);
    }
    SECTION("a new layout under the old one")
    {
        go.put(table + 64, std::uint64_t{72});
    }

    const std::string words = go.compiler().describe(go.offset_of("main.foo"));
    CHECK(has(words, "unknown format: Go's table of functions, with the magic number 0xfffffff"));
    CHECK(has(words, ", from go1."));
}

TEST_CASE("a CIE of another version gives no rule, and names its version")
{
    Copy program("chain-bfd");
    const auto* section = program.elf().section(".eh_frame");
    const Bytes entries = program.elf().copy_section(".eh_frame");
    for (ByteCursor cursor(entries); const auto size = cursor.read<std::uint32_t>();
         cursor.skip(size)) {
        if (ByteCursor(cursor).read<std::uint32_t>() == 0)
            program.put(section->sh_offset + cursor.position() + 4, std::uint8_t{9});
    }
    CHECK(program.compiler().describe(program.offset_of("foo")) ==
          "unknown format: a CIE of version 9");
}

TEST_CASE("a file of another machine, or no ELF file, is said to be that")
{
    Copy program("chain-bfd");
    program.put(offsetof(Elf64_Ehdr, e_machine), Elf64_Half{EM_RISCV});
    CHECK(program.compiler().describe(0x1000) ==
          "unknown format: ELF of class 2 and version 1, for machine 243");
    program.put(0, std::uint32_t{0x5a4d});
    CHECK(has(program.compiler().describe(0x1000), "not ELF, and begins 4d5a0000"));
}

TEST_CASE("an image inside a larger file has the rules that it has alone")
{
    constexpr std::size_t base = 3 * 4096 + CCTRACE_PIECE_SIZE;
    const Copy program("chain-static");
    auto alone = program.compiler();
    auto inside = program.compiler(base);
    for (const auto* name : {"growing_frame", "foo", "_IO_file_xsputn", "__libc_start_main"}) {
        const auto offset = program.offset_of(name) + 4;
        CHECK(has(alone.describe(offset), ".eh_frame"));
        CHECK(inside.describe(base + offset) == alone.describe(offset));
    }
}

TEST_CASE("a return address follows a call, or is planted")
{
    const Copy program("chain-static");
    auto compiler = program.compiler();
    CHECK(compiler.is_false_return(program.offset_of("foo")));
    CHECK_FALSE(compiler.is_false_return(program.offset_of("__restore_rt")));
}
