// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"
#include "symbols/debug_files.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"
#include "tests/symbols/binary.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace cctrace {
namespace {

/// A scratch directory with bin/app, which is stripped, and its debug file, app.debug.
struct Split : Scratch {
    explicit Split(const std::string& name = "bfd-lazy") : binary(built(name))
    {
        run(fmt::format("mkdir bin && objcopy --only-keep-debug {0} app.debug && "
                        "strip -o bin/app {0}",
                        binary.path()));
    }

    [[nodiscard]] ElfSymbols symbols() const
    {
        return symbols_of(*this / "bin/app", {*this / "debug"});
    }

    [[nodiscard]] std::string by_build_id() const
    {
        const std::string id = symbols().build_id();
        return fmt::format("debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));
    }

    void move_debug_file(const std::string& to) const
    {
        run(fmt::format("mkdir -p $(dirname {0}) && mv app.debug {0}", to));
    }

    void check_everything_is_known(ElfSymbols found) const
    {
        CHECK(binary.frames_by(found, "outer") == binary.frames_by_addr2line("outer"));
        CHECK(found.name(binary["hot_static"].offset, true).symbol == "hot_static");
    }

    void check_nothing_is_known(ElfSymbols found) const
    {
        const CodeName name = found.name_with_source(binary["outer"].offset, true);
        CHECK(name.symbol.empty());
        CHECK(name.source.empty());
    }

    Binary binary;
};

/// Leaves this process, for good, with a loopback device of its own and no other network.
/// debuginfod cannot be told to listen on one address only.
bool isolate_network()
{
    if (::unshare(CLONE_NEWNET) != 0 && ::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return false;
    ifreq loopback{{"lo"}, {}};
    loopback.ifr_flags = IFF_UP;
    return ::ioctl(UniqueFd(::socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &loopback) == 0;
}

/// elfutils' server, for the files in a directory. DEBUGINFOD_URLS names it while it lives.
class Server {
public:
    Server(const Scratch& scratch, const std::string& directory, const std::string& build_id)
    {
        constexpr unsigned port = 8002;
        ::setenv("DEBUGINFOD_CACHE_PATH", (scratch / "cache").c_str(), 1);
        ::setenv("no_proxy", "127.0.0.1", 1);
        ::unsetenv("DEBUGINFOD_URLS");
        const std::string command =
            fmt::format("exec debuginfod -F -c 1 -d :memory: -p {} {} >{} 2>&1", port,
                        scratch / directory, scratch / "log");
        const char* arguments[] = {"sh", "-c", command.c_str(), nullptr};
        REQUIRE(::posix_spawnp(&pid_, "sh", nullptr, nullptr, const_cast<char**>(arguments),
                               environ) == 0);
        ::setenv("DEBUGINFOD_URLS", fmt::format("http://127.0.0.1:{}", port).c_str(), 1);

        // Misses are cached, so each try at the server, which is still scanning, has a new cache.
        for (int attempt = 0; attempt < 300 && !ready_; ++attempt) {
            std::this_thread::sleep_for(std::chrono::milliseconds(200));
            ready_ = !scratch
                          .run(fmt::format("DEBUGINFOD_CACHE_PATH=try-{} debuginfod-find debuginfo "
                                           "{} 2>/dev/null || true",
                                           attempt, build_id))
                          .empty();
        }
    }

    ~Server()
    {
        ::unsetenv("DEBUGINFOD_URLS");
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

    [[nodiscard]] bool ready() const { return ready_; }

private:
    pid_t pid_ = 0;
    bool ready_ = false;
};

TEST_CASE("a debug file is found by build id")
{
    const Split split(GENERATE("bfd-lazy", "lld-lazy", "fixed"));
    split.check_nothing_is_known(split.symbols());
    split.run("objcopy --compress-debug-sections app.debug");
    split.move_debug_file(split.by_build_id());
    split.check_everything_is_known(split.symbols());
    CHECK(split.symbols().name(split.binary.jump_target("to_puts"), true).symbol == "puts@plt");
}

TEST_CASE("a debug file is found by .gnu_debuglink, in each of its places")
{
    const Split split(GENERATE("bfd-lazy", "no-id"));
    split.run("objcopy --add-gnu-debuglink=app.debug bin/app");
    const std::string places[] = {"bin", "bin/.debug", "debug", "debug" + split / "bin"};
    split.move_debug_file(places[GENERATE(0, 1, 2, 3)] + "/app.debug");
    split.check_everything_is_known(split.symbols());
}

TEST_CASE("a debug file of another build is refused")
{
    const Split split(GENERATE("bfd-lazy", "no-id"));
    split.run("objcopy --add-gnu-debuglink=app.debug bin/app && objcopy --only-keep-debug " +
              built("dwarf4") + " app.debug");
    const bool by_link = split.symbols().build_id().empty() || GENERATE(false, true);
    split.move_debug_file(by_link ? "bin/app.debug" : split.by_build_id());
    split.check_nothing_is_known(split.symbols());
}

TEST_CASE("a FIFO in a debug file's place is not opened")
{
    const Split split;
    split.run("objcopy --add-gnu-debuglink=app.debug bin/app && mkfifo bin/app.debug");
    split.check_nothing_is_known(split.symbols());
}

TEST_CASE("symbols come from .gnu_debugdata")
{
    const Split split;
    split.run("strip --strip-debug app.debug && xz app.debug");
    const bool cut = GENERATE(false, true);
    if (cut)
        split.run("truncate -s 200 app.debug.xz");
    split.run("objcopy --add-section .gnu_debugdata=app.debug.xz bin/app");
    CHECK(split.symbols().name(split.binary["hot_static"].offset, true).symbol ==
          (cut ? "" : "hot_static"));
}

TEST_CASE("DWARF that dwz moved to a shared file is followed")
{
    const Split split("dwarf4");
    split.run("objcopy --decompress-debug-sections app.debug && cp app.debug twin.debug && "
              "dwz -m shared.dwz -M " +
              split / "shared.dwz" + " app.debug twin.debug");
    split.move_debug_file(split.by_build_id());
    SECTION("when it is there")
    {
        split.check_everything_is_known(split.symbols());
    }
    SECTION("but not into a FIFO")
    {
        split.run("rm shared.dwz && mkfifo shared.dwz");
        CHECK(split.symbols().name_with_source(split.binary["outer"].offset, true).symbol ==
              "outer");
    }
}

TEST_CASE("a debug file under any name is enough once the binary is gone")
{
    const Split split(GENERATE("bfd-lazy", "lld-lazy", "mold-lazy", "fixed"));
    const ElfSymbols recorded = split.symbols();
    split.run("rm bin/app");
    split.move_debug_file("downloads/deep/anything");
    DebugSearch search;
    search.debuginfod = false;
    const auto later = [&] {
        return ElfSymbols(split / "bin/app", recorded.build_id(), recorded.layout(), search);
    };
    split.check_nothing_is_known(later());
    search.add(split / GENERATE("downloads", "downloads/deep/anything"));
    split.check_everything_is_known(later());
}

TEST_CASE("another binary at the recorded path is refused")
{
    const Split split(GENERATE("bfd-lazy", "no-id"));
    const ElfSymbols recorded = split.symbols();
    split.run("cp " + built(recorded.build_id().empty() ? "no-id" : "dwarf4") + " bin/app");
    DebugSearch search;
    search.debuginfod = false;
    split.check_nothing_is_known(
        {split / "bin/app", recorded.build_id(), recorded.layout(), search});
}

TEST_CASE("a debug file comes from debuginfod, but only for source lines")
{
    if (!isolate_network()) {
        WARN("skipped: the server needs a network namespace, and none may be made here");
        return;
    }
    const Split split;
    split.move_debug_file("served/app.debug");
    const Server server(split, "served", split.symbols().build_id());
    INFO(read_file(split / "log").value_or(""));
    REQUIRE(server.ready());

    split.check_nothing_is_known(split.symbols());
    ElfSymbols symbols(open_regular(split / "bin/app"), split / "bin/app");
    CHECK(symbols.name(split.binary["outer"].offset, true).symbol.empty());
    split.check_everything_is_known(std::move(symbols));

    const Split unknown("fixed");
    unknown.check_nothing_is_known({open_regular(unknown / "bin/app"), unknown / "bin/app"});
}

TEST_CASE("the C library's debug package gives its internal functions and their lines")
{
    const std::string libc = "/lib/x86_64-linux-gnu/libc.so.6";
    ElfSymbols symbols = symbols_of(libc, {"/usr/lib/debug"});
    for (const char* name : {"_int_malloc", "malloc", "getppid", "__libc_start_call_main"}) {
        const auto found = symbols.functions_named(name);
        REQUIRE(found.size() == 1);
        const CodeName code = symbols.name_with_source(found[0].offset, true);
        CHECK(code.symbol == name);
        CHECK(code.source.at(0).line != 0);
    }
    // Signal handlers return to its first byte.
    const std::uint64_t trampoline = symbols.functions_named("__restore_rt").at(0).offset;
    CHECK(symbols.name(trampoline, false).symbol == "__restore_rt");
}

} // namespace
} // namespace cctrace
