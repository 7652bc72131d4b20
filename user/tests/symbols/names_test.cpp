// SPDX-License-Identifier: GPL-2.0-only
#include "base/demangle.hpp"
#include "base/file.hpp"
#include "binary/bytes.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"
#include "tests/symbols/binary.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>

#include <cstring>

namespace cctrace {
namespace {

void check_function(ElfSymbols& symbols, const Binary::Function& function, const std::string& name)
{
    REQUIRE(function.size != 0);
    for (std::uint64_t i = 0; i < function.size; ++i) {
        CAPTURE(name, i);
        const CodeName found = symbols.name(function.offset + i, true);
        REQUIRE(demangle(found.symbol) == name);
        REQUIRE(found.start == function.offset);
    }
}

std::string without_section_headers(const std::string& path)
{
    std::string file = read_file(path).value();
    auto header = value_at<Elf64_Ehdr>(file, 0);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    std::memcpy(file.data(), &header, sizeof header);
    return file;
}

TEST_CASE("every byte of a function has its name, however it was linked")
{
    const Binary binary(built(GENERATE("bfd-lazy", "gold-lazy", "lld-lazy", "mold-lazy", "library",
                                       "fixed", "static", "clang")));
    CAPTURE(binary.path());
    ElfSymbols symbols = symbols_of(binary.path());
    for (const char* name : {"main", "outer", "exported", "hot_static", "four_bytes"})
        check_function(symbols, binary[name], name);
}

TEST_CASE("a symbol covers only its size")
{
    const Binary binary(built("library"));
    ElfSymbols symbols = symbols_of(binary.path());
    const std::uint64_t after = binary["four_bytes"].offset + 4;
    CHECK(symbols.name(after, true).symbol.empty());
    CHECK(symbols.name(after + 5, true).start == after + 5);

    SECTION("and a label only the unwind entry that it is in")
    {
        CHECK(symbols.name(binary["unsized"].offset + 7, true).symbol == "unsized");
        const CodeName next = symbols.name(binary["unsized"].offset + 10, true);
        CHECK(next.symbol.empty());
        CHECK(next.start == binary["unsized"].offset + 8);
    }
    SECTION("and a label without one only the code that it leads to")
    {
        CHECK(symbols.name(binary["bare"].offset + 3, true).symbol == "bare");
        CHECK(symbols.name(binary["bare"].offset + 10, true).symbol.empty());
    }
    SECTION("and the innermost symbol wins")
    {
        CHECK(symbols.name(binary["whole"].offset, true).symbol == "whole");
        CHECK(symbols.name(binary["whole"].offset + 1, true).symbol == "part");
        CHECK(symbols.name(binary["whole"].offset + 2, true).symbol == "whole");
    }
    SECTION("and an offset outside the file has no name")
    {
        CHECK(symbols.name(1 << 30, true).symbol.empty());
        CHECK(symbols.name(0, false).symbol.empty());
    }
}

TEST_CASE("a call at the end of a function is not named after the next one")
{
    const Binary binary(built("library"));
    ElfSymbols symbols = symbols_of(binary.path());
    const CodeName caller = symbols.name(binary["neighbour"].offset, false);
    CHECK(caller.symbol == "ends_in_call");
    CHECK(caller.start == binary["ends_in_call"].offset);
    CHECK(symbols.name(binary["neighbour"].offset, true).symbol == "neighbour");
}

TEST_CASE("of several names, the one that programs call is shown")
{
    const Binary binary(built("library"));
    CHECK(symbols_of(binary.path()).name(binary["__implementation"].offset, true).symbol ==
          "plain_alias");
}

TEST_CASE("stripped code is grouped by its unwind bounds, and no export takes it")
{
    const Binary binary(built(GENERATE("library", "no-header")));
    const Scratch scratch;
    scratch.run("strip -o stripped " + binary.path());
    if (binary.path().ends_with("library") && GENERATE(false, true))
        scratch.write("stripped", without_section_headers(scratch / "stripped"));

    ElfSymbols symbols = symbols_of(scratch / "stripped");
    REQUIRE(binary["exported"].offset < binary["hot_static"].offset);
    check_function(symbols, binary["exported"], "exported");
    check_function(symbols, binary["hot_static"], "");
}

TEST_CASE("exports are found without section headers, by either hash table")
{
    const Binary binary(built(GENERATE("library", "no-header")));
    const Scratch scratch;
    scratch.write("bare", without_section_headers(binary.path()));
    ElfSymbols symbols = symbols_of(scratch / "bare");
    for (const char* name : {"main", "outer", "exported", "to_puts", "to_free", "neighbour"})
        check_function(symbols, binary[name], name);
    CHECK(symbols.name(binary.jump_target("to_puts"), true).symbol == "puts@plt");
}

TEST_CASE("stubs are called name@plt")
{
    const std::string linker = GENERATE("bfd", "gold", "lld", "mold");
    const Binary binary(built(linker + GENERATE("-lazy", "-now", "-ibt")));
    const Scratch scratch;
    scratch.run("strip -o stripped " + binary.path());
    for (const std::string& path : {binary.path(), scratch / "stripped"}) {
        ElfSymbols symbols = symbols_of(path);
        for (const std::string name : {"puts", "getpid", "free"}) {
            CAPTURE(binary.path(), path);
            check_function(symbols, {binary.jump_target("to_" + name), 6}, name + "@plt");
        }
    }
}

TEST_CASE("the stub of an indirect function has that function's name")
{
    const Binary binary(built(GENERATE("bfd-lazy", "gold-lazy", "lld-lazy", "mold-lazy", "bfd-ibt",
                                       "static", "library")));
    CAPTURE(binary.path());
    CHECK(symbols_of(binary.path()).name(binary.jump_target("to_chosen"), true).symbol ==
          "chosen@plt");
}

TEST_CASE("C++ and Rust functions have readable names")
{
    const auto [file, name] = GENERATE(table<std::string, std::string>({
        {"classes", "shop::Basket<int>::add(int)"},
        {"classes", "shop::pay(long, char)"},
        {"rust", "motor::engine::ignite"},
        {"rust-v0", "motor::engine::ignite"},
    }));
    const Binary binary(built(file));
    ElfSymbols symbols = symbols_of(binary.path());
    check_function(symbols, binary[name], name);
}

TEST_CASE("a stripped Go program keeps its names")
{
    const Binary binary(built("go"));
    const Scratch scratch;
    scratch.run("strip -o stripped " + binary.path());
    ElfSymbols symbols = symbols_of(scratch / "stripped");
    for (const char* name : {"main.dig", "main.main", "runtime.main"})
        check_function(symbols, binary[name], name);
}

TEST_CASE("the vDSO's functions have names")
{
    const auto* image = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
    void* library = ::dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) {
        WARN("skipped: this kernel maps no vDSO");
        return;
    }
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(image);
    const Scratch scratch;
    scratch.write("vdso", {image, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)});
    ElfSymbols symbols = symbols_of(scratch / "vdso");
    for (const char* name : {"__vdso_clock_gettime", "__vdso_gettimeofday", "__vdso_time"}) {
        const auto* entry = static_cast<const char*>(::dlsym(library, name));
        REQUIRE(entry != nullptr);
        CHECK(symbols.name(entry - image, true).symbol == name);
        if (*entry == '\xe9')
            CHECK(symbols.name(relative_at({entry, 5}, 1, entry - image + 5), true).symbol == name);
    }
}

TEST_CASE("a file keeps its names when it is deleted, and loses them when it is overwritten")
{
    const Binary binary(built("library"));
    const Scratch scratch;
    scratch.run("cp " + binary.path() + " copy");
    ElfSymbols symbols = symbols_of(scratch / "copy");
    SECTION("deleted")
    {
        scratch.run("rm copy");
        check_function(symbols, binary["outer"], "outer");
    }
    SECTION("overwritten")
    {
        scratch.write("copy", read_file(built("bfd-lazy")).value());
        CHECK(symbols.name(binary["outer"].offset, true).symbol.empty());
    }
}

TEST_CASE("functions are found by name")
{
    const Binary binary(built("classes"));
    ElfSymbols symbols = symbols_of(binary.path());
    for (const char* name : {"_ZN4shop3payEi", "shop::pay(int)"}) {
        const auto found = symbols.functions_named(name);
        REQUIRE(found.size() == 1);
        CHECK(found[0].offset == binary["shop::pay(int)"].offset);
    }
    CHECK(symbols.functions_named("shop::pay").size() == 2);
    CHECK(symbols.functions_named("pay").empty());
    CHECK(symbols_of(built("library")).functions_named("chosen").at(0).indirect);
}

TEST_CASE("inlined functions and lines agree with addr2line at every byte")
{
    const Binary binary(built(GENERATE("bfd-lazy", "lld-lazy", "mold-lazy", "fixed", "dwarf4")));
    CAPTURE(binary.path());
    ElfSymbols symbols = symbols_of(binary.path());
    for (const char* name : {"outer", "exported", "hot_static", "main"})
        CHECK(binary.frames_by(symbols, name) == binary.frames_by_addr2line(name));
}

TEST_CASE("inlined functions come innermost first, each at its own line")
{
    const auto [file, function, frames] = GENERATE(table<std::string, std::string, std::string>({
        {"library", "outer", "inner:9 middle:14 outer:20"},
        {"clang", "outer", "inner:9 middle:14 outer:20"},
        {"classes", "shop::Basket<int>::add(int)",
         "shop::(anonymous namespace)::Till::ring:10 shop::Basket<int>::weigh(int):17 "
         "shop::Basket<int>::add(int):20"},
        {"rust", "motor::engine::ignite", "motor::engine::spark:7 motor::engine::ignite:12"},
        {"rust-v0", "motor::engine::ignite", "motor::engine::spark:7 motor::engine::ignite:12"},
    }));
    const Binary binary(built(file));
    ElfSymbols symbols = symbols_of(binary.path());
    const auto found = binary.frames_by(symbols, function);
    CAPTURE(file, found);
    CHECK(std::ranges::any_of(found, [&](const auto& text) { return text.ends_with(frames); }));
}

TEST_CASE("a source file has its full path, and a return address the line of its call")
{
    const Binary binary(built(GENERATE("library", "dwarf4", "clang")));
    ElfSymbols symbols = symbols_of(binary.path());
    const Binary::Function outer = binary["outer"];
    for (std::uint64_t offset = outer.offset; offset < outer.offset + outer.size; ++offset) {
        const CodeName name = symbols.name_with_source(offset, true);
        REQUIRE(frames_of(symbols.name_with_source(offset + 1, false)) == frames_of(name));
        for (const SourceFrame& frame : name.source) {
            REQUIRE_THAT(frame.file, StartsWith("/") && EndsWith("/shapes.c"));
            REQUIRE(read_file(frame.file));
        }
    }
}

} // namespace
} // namespace cctrace
