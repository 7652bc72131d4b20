// SPDX-License-Identifier: GPL-2.0-only
#include "arch/architecture.hpp"
#include "base/file.hpp"
#include "events/catalogue.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cctrace {
namespace {

using Names = std::vector<std::string>;

/// A directory that is laid out as tracefs is. Its control files keep what is written to them.
struct FakeTracefs : Scratch {
    FakeTracefs()
    {
        unsigned id = 300;
        for (const char* event :
             {"sched/sched_switch", "sched/sched_wakeup", "sched/sched_waking", "kmem/kmalloc",
              "kmem/mm_page_alloc", "syscalls/sys_enter_openat", "syscalls/sys_exit_openat",
              "xhci-hcd/xhci_urb_enqueue", "ftrace/function", "irq_vectors/irq_work_exit",
              "cctrace_probes_1_1/probe_0"})
            write(fmt::format("events/{}/format", event), fmt::format("name: x\nID: {}\n", id++));
        write("events/sched/enable", "0\n");
        write("kprobe_events", "");
        write("uprobe_events", "");
    }

    static std::vector<EventRequest> ask(const Names& lists)
    {
        std::vector<EventRequest> requests;
        for (const std::string& list : lists)
            requests.push_back({list});
        return requests;
    }

    Names resolve(const Names& arguments)
    {
        Names names;
        for (const EventSpec& event : catalogue.resolve(ask(arguments)))
            names.push_back(event.name);
        return names;
    }

    /// The line that makes and the line that removes the probe of an event, without its name.
    std::string probe(const std::string& event) const
    {
        const std::string path = Probe(Tracefs(this->path()), define_probe(event).at(0)).path();
        const std::string lines = run("cat ?probe_events && : >kprobe_events && : >uprobe_events");
        const std::string head = lines.substr(0, lines.find(':') + 1) + path + ' ';
        const std::string tail = "\n-:" + path + '\n';
        REQUIRE_THAT(lines, StartsWith(head) && EndsWith(tail));
        return lines.substr(head.size(), lines.size() - head.size() - tail.size());
    }

    EventCatalogue catalogue{Tracefs(path()), true};
};

TEST_CASE_METHOD(FakeTracefs, "an event's name gives perf's numbers")
{
    const auto events =
        catalogue.resolve(ask({"sched:sched_wakeup,cpu-clock", "cpu-cycles, faults"}));
    REQUIRE(events.size() == 4);
    const auto numbers = [&](std::size_t i) {
        return std::tuple<std::string, EventSpec::Kind, int, int>(events[i].name, events[i].kind,
                                                                  events[i].type, events[i].config);
    };
    using enum EventSpec::Kind;
    CHECK(numbers(0) == std::tuple("sched:sched_wakeup", tracepoint, PERF_TYPE_TRACEPOINT, 301));
    CHECK(numbers(1) == std::tuple("cpu-clock", timer, 1, 0));
    CHECK(numbers(2) == std::tuple("cycles", hardware, 0, 0));
    CHECK(numbers(3) == std::tuple("page-faults", hardware, 1, 2));
    CHECK(events[0].format == "name: x\nID: 301\n");
}

TEST_CASE_METHOD(FakeTracefs, "without a PMU, only its own events are refused")
{
    EventCatalogue virtual_machine(Tracefs(path()), false);
    CHECK(virtual_machine.resolve(ask({"cpu-clock,page-faults"})).size() == 2);
    CHECK_THROWS_WITH(virtual_machine.resolve(ask({"cycles"})), ContainsSubstring("use cpu-clock"));
}

TEST_CASE_METHOD(FakeTracefs, "an event's name is not taken for modifiers")
{
    write("events/probe/keep/format", "name: keep\nID: 7\n");
    CHECK(resolve({"probe:keep,cycles:k"}) == Names{"probe:keep", "cycles:k"});
}

TEST_CASE_METHOD(FakeTracefs, "globs expand, and each event comes once")
{
    CHECK(resolve({"sched:sched_wak*"}) == Names{"sched:sched_wakeup", "sched:sched_waking"});
    CHECK(resolve({"sys_e[n,]*"}) == Names{"syscalls:sys_enter_openat"});
    CHECK(resolve({"kme*"}) == Names{"kmem:kmalloc", "kmem:mm_page_alloc"});
    CHECK(resolve({"x*:*", "xhci-hcd:xhci_urb_enqueue"}) == Names{"xhci-hcd:xhci_urb_enqueue"});

    const auto events = catalogue.resolve(ask({"kmem:*", "kmem:kmalloc"}));
    REQUIRE(events.size() == 2);
    CHECK_FALSE(events[0].from_glob);
    CHECK(events[1].from_glob);
}

TEST_CASE_METHOD(FakeTracefs, "a glob leaves out what cannot be sampled, and others' probes")
{
    CHECK(resolve({"*:*"}).size() == 8);
    CHECK(resolve({"*"}) == catalogue.tracepoints());
}

TEST_CASE_METHOD(FakeTracefs, "a wrong event gets one line with a cure")
{
    const auto [typed, cure] = GENERATE(table<std::string, std::string>({
        {"sched:sched_swtich", "did you mean 'sched:sched_switch'?"},
        {"sched_switch", "did you mean 'sched:sched_switch'?"},
        {"sched:switch", "did you mean 'sched:sched_switch'?"},
        {"sched/sched_switch", "did you mean 'sched:sched_switch'?"},
        {"mm:mm_page_alloc", "did you mean 'kmem:mm_page_alloc'?"},
        {"openat", "'syscalls:sys_enter_openat' or 'syscalls:sys_exit_openat'?"},
        {"cpu_clock", "did you mean 'cpu-clock'?"},
        {"kmem", "did you mean 'kmem:*'?"},
        {"cycles:pp", "write 'cycles'"},
        {"sched:sched_switch:u", "only in the kernel"},
        {"mem:0x1001", "not a multiple"},
        {"mem:0x1000/3", "give 1, 2, 4 or 8"},
        {"mem:0x1000:r", "give w, rw or x"},
        {"mem:", "no place to watch"},
        {"nope/event=1/", "no PMU 'nope'"},
        {"usdt:libstdc++.so.6:libstdcxx:thorw", "did you mean 'libstdcxx:throw'?"},
        {"usdt:libstdc++.so.6:throw $arg3", "has 2 arguments"},
        {"uretprobe:libc.so.6:poll $arg1", "are gone"},
        {"off-cpu", "--off-cpu"},
        {"zebra:stripes", "unknown event 'zebra:stripes'; see 'cctrace list'"},
        {"zebra:*", "no trace event matches"},
        {"..:events/sched/sched_switch", "unknown event"},
        {":", "unknown event"},
        {"a\nb", "'a\\x0ab'"},
        {"cpu-clock,", "empty event name"},
        {"", "empty event name"},
        {"ftrace:function", "does not let"},
        {"kprobe:", "write kprobe:FUNCTION"},
        {"kprobe:vfs_read arg=%di\n-:other", "no argument of a probe"},
        {"kprobe:vfs_read\n-:other", "write kprobe:FUNCTION"},
        {"uprobe:malloc", "write uprobe:FILE:FUNCTION"},
        {"uprobe:no-such-file:main", "cannot find the file"},
        {"uprobe:libc.so.6:no_such_function", "has no function"},
        {"uprobe:libc.so.6:strlen", "only chooses an implementation"},
        {"uprobe:libc.so.6:0x10000000000000000", "not an offset"},
        {"uprobe:" BUILD_DIR "/tests/named/classes:shop::pay", "has 2 functions"},
    }));
    CAPTURE(typed);
    CHECK_THROWS_WITH(resolve({typed}), ContainsSubstring(cure) && !ContainsSubstring("\n"));
    CHECK(run("cat ?probe_events").empty());
}

TEST_CASE_METHOD(FakeTracefs, "an event's fields are listed")
{
    append("events/kmem/kmalloc/format",
           "format:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
           "\tfield:const void * ptr;\toffset:8;\tsize:8;\tsigned:0;\n"
           "\tfield:char comm[16 + 1];\toffset:16;\tsize:17;\tsigned:0;\n"
           "\tfield:__data_loc char[] name;\toffset:36;\tsize:4;\tsigned:0;\n\n"
           "print fmt: \"field:x;\"\n");
    CHECK(catalogue.fields("kmem:kmalloc") == Names{"ptr", "comm", "name"});
}

TEST_CASE_METHOD(FakeTracefs, "a probe is made, and removed with its object")
{
    CHECK(probe("kprobe:vfs_read") == "vfs_read");
    CHECK(probe("uprobe:libc.so.6:0x40") == "/usr/lib/x86_64-linux-gnu/libc.so.6:0x40");

    // In this library, addresses and offsets are the same.
    const std::string library = BUILD_DIR "/tests/named/classes";
    const std::string offset = fmt::format(
        ":{:#x}", std::stoull(shell("nm " + library + " | grep _ZN4shop3payElc"), nullptr, 16));
    CHECK_THAT(probe("uprobe:" + library + ":shop::pay(long, char)"),
               StartsWith("/") && EndsWith("/classes" + offset));

    write("odd name", read_file(library).value());
    CHECK_THAT(probe("uprobe:" + *this / "odd name" + ":_ZN4shop3payElc"),
               Matches("/proc/self/fd/[0-9]+" + offset));
}

TEST_CASE_METHOD(FakeTracefs, "a probe's arguments are put in the kernel's words")
{
    CHECK(probe("kprobe:vfs_write  size=$arg3:u64 file->f_flags ") ==
          "vfs_write size=$arg3:u64 file->f_flags");
    CHECK(probe("kretprobe:vfs_write") == "vfs_write retval=$retval:s64");
    CHECK(probe("kretprobe:vfs_write retval=$retval:s32") == "vfs_write retval=$retval:s32");
    CHECK_THAT(probe("uprobe:libc.so.6:0x40 path=$arg1:string +8($arg7):u8"),
               EndsWith(":0x40 path=+0(%di):string +8($stack1):u8"));
    CHECK_THAT(probe("uprobe:" BUILD_DIR "/tests/named/classes:shop::pay(long, char) n=$arg2"),
               EndsWith(" n=%si"));
}

TEST_CASE("a marker's operands are put in the kernel's words")
{
    const auto [operand, fetch] = GENERATE(table<std::string, std::string>({
        {"%eax", "%ax"},
        {"%sil", "%si"},
        {"%r9d", "%r9"},
        {"%r15", "%r15"},
        {"$-3", "\\-3"},
        {"-16(%rbp)", "-16(%bp)"},
        {"(%rsp)", "+0(%sp)"},
        {"8+known(%rip)", "@+0x108"},
        {"other(%rip)", "none"},
        {"%ah", "none"},
        {"%xmm0", "none"},
        {"(%rax,%rdx,8)", "none"},
    }));
    const auto locate = [](std::string_view name) {
        return name == "known" ? std::optional<std::uint64_t>(0x100) : std::nullopt;
    };
    CHECK(host_architecture().fetch_operand(operand, locate).value_or("none") == fetch);
}

TEST_CASE_METHOD(FakeTracefs, "a PMU's events are read from sysfs")
{
    const std::string cpu = "sys/bus/event_source/devices/cpu/";
    write(cpu + "type", "4\n");
    write(cpu + "format/event", "config:0-7,32-35\n");
    write(cpu + "format/edge", "config:18\n");
    write(cpu + "format/ldlat", "config1:0-15\n");
    write(cpu + "events/mem-loads", "event=0xcd,ldlat=3\n");
    EventCatalogue machine(Tracefs(path()), true, Pmus(path()));

    const auto events = machine.resolve(ask({"r01c2:k,cpu/event=0x1c0,edge/u,mem-loads"}));
    REQUIRE(events.size() == 3);
    CHECK((events[0].config == 0x1c2 && events[0].flags == CCTRACE_EVENT_F_NO_USER));
    CHECK((events[1].config == 0x1'0004'00c0 && events[1].flags == CCTRACE_EVENT_F_NO_KERNEL));
    CHECK((events[2].type == 4 && events[2].config == 0xcd && events[2].config1 == 3));
    CHECK_THROWS_WITH(machine.resolve(ask({"cpu/edge=2/"})), ContainsSubstring("too large"));
    CHECK_THROWS_WITH(machine.resolve(ask({"cpu/umask=2/"})), ContainsSubstring("edge, event"));
}

TEST_CASE_METHOD(FakeTracefs, "only the probes of dead recorders are removed")
{
    struct stat space{};
    REQUIRE(::stat("/proc/self/ns/pid", &space) == 0);
    // No pid is as high as the first.
    const std::string dead = fmt::format("cctrace_probes_{}_5000000/probe_0", space.st_ino);
    const std::string probes = fmt::format("p:{} vfs_read\n"
                                           "p:cctrace_probes_{}_1/probe_0 vfs_read\n"
                                           "p:kprobes/theirs vfs_read\n",
                                           dead, space.st_ino);
    write("kprobe_events", probes);
    resolve({"cpu-clock"});
    CHECK(run("cat kprobe_events") == probes + "-:" + dead + '\n');
}

} // namespace
} // namespace cctrace
