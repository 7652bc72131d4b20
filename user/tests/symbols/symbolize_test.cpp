// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"
#include "recording/recording.hpp"
#include "recording/writer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"
#include "tests/symbols/binary.hpp"

#include <fcntl.h>

#include <filesystem>

namespace cctrace {
namespace {

/// cctrace.data, as recorded from a stripped library that has since been deleted.
struct Recorded : Scratch {
    enum : LocationId { exported, hidden, stub };

    Recorded()
    {
        run("strip -o app " + binary.path());
        ElfSymbols symbols = symbols_of(*this / "app");
        build_id = symbols.build_id();
        Writer writer(UniqueFd(::creat((*this / "cctrace.data").c_str(), 0600)), {});
        const FileId file =
            writer.add_file({FileKind::elf, *this / "app", build_id, symbols.layout()});
        for (const std::uint64_t offset : {binary["outer"].offset, binary["hot_static"].offset + 2,
                                           binary.jump_target("to_puts")})
            writer.name(writer.add_location({file, offset, true}), symbols.name(offset, true));
        writer.finish();
        run("rm app");
    }

    /// The output, and then the exit status.
    [[nodiscard]] std::string symbolize(const std::string& arguments) const
    {
        const std::string client = std::filesystem::absolute(BUILD_DIR "/cctrace");
        return run("DEBUGINFOD_URLS= " + client + " symbolize " + arguments + " 2>&1; echo $?");
    }

    [[nodiscard]] std::string bytes() const { return read_file(*this / "cctrace.data").value(); }

    Binary binary{built("library")};
    std::string build_id;
};

TEST_CASE_METHOD(Recorded, "symbolize adds names and lines from a debug file, once")
{
    run("mkdir later && objcopy --only-keep-debug " + binary.path() + " later/symbols");
    const std::string path = GENERATE("later", "later/symbols");
    CHECK(symbolize(path) ==
          *this / "app" + ": added 1 name and 2 source lines\nUpdated cctrace.data\n0\n");

    const Recording recording(*this / "cctrace.data");
    CHECK_FALSE(recording.damage().cut);
    CHECK(frames_of(recording.name(exported)) == binary.frames_by_addr2line("outer").front());
    CHECK(recording.name(hidden).symbol == "hot_static");
    CHECK(recording.name(hidden).start == binary["hot_static"].offset);
    CHECK(recording.name(stub).symbol == "puts@plt");

    const std::string before = bytes();
    CHECK(symbolize(path) == "Found nothing to add to cctrace.data\n0\n");
    CHECK(bytes() == before);
}

TEST_CASE_METHOD(Recorded, "symbolize leaves the recording alone unless a file matches")
{
    const std::string before = bytes();
    CHECK_THAT(symbolize(built("bfd-lazy")),
               ContainsSubstring("still no name for 1 location (build id " + build_id +
                                 ")\nFound nothing"));
    CHECK(symbolize("absent") == "cctrace: cannot read 'absent': No such file or directory\n1\n");
    CHECK_THAT(symbolize("cctrace.data"), ContainsSubstring("a recording goes after -i\n1\n"));
    CHECK_THAT(symbolize("-i - <cctrace.data"), ContainsSubstring("give -i a file\n1\n"));
    CHECK(bytes() == before);
}

} // namespace
} // namespace cctrace
