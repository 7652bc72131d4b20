// SPDX-License-Identifier: GPL-2.0-only
#include "doctor/checks.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

#include <sstream>

namespace cctrace {
namespace {

using enum Verdict;

/// The files of a machine where all is well.
struct Healthy : Scratch {
    Healthy()
    {
        write("boot/config-6.12.9",
              "CONFIG_MODULES=y\nCONFIG_NET=y\nCONFIG_PERF_EVENTS=y\nCONFIG_EVENT_TRACING=y\n"
              "CONFIG_KALLSYMS=y\nCONFIG_UNWINDER_ORC=y\nCONFIG_FTRACE_SYSCALLS=y\n"
              "CONFIG_KPROBE_EVENTS=y\nCONFIG_UPROBE_EVENTS=y\nCONFIG_SMP=y\n"
              "CONFIG_KPROBES=y\nCONFIG_DYNAMIC_FTRACE_WITH_REGS=y\n");
        write("proc/self/status", "CapPrm:\t0000000000000000\nCapEff:\t0000000000200000\n");
        write("proc/self/uid_map", "         0          0 4294967295\n");
        write("proc/filesystems", "nodev\ttracefs\n");
        write("dev/cctrace", "");
        write("sys/module/cctrace/version", "");
        write("sys/kernel/security/lockdown", "[none] integrity confidentiality\n");
        write("sys/kernel/tracing/events/sched/sched_switch/format", "");
        write("sys/bus/event_source/devices/cpu/type", "4\n");
    }

    void unload()
    {
        machine.module.reset();
        machine.module_error = ENOPROTOOPT;
        run("rm -r sys/module/cctrace dev/cctrace");
    }

    void unset(const std::string& option) const
    {
        run("sed -i 's/^CONFIG_" + option + "=y/# & is not set/' boot/config-6.12.9");
    }

    void expect(std::string_view subject, Verdict verdict, const std::string& words) const
    {
        const std::vector<Finding> findings = examine(machine);
        const auto finding = std::ranges::find(findings, subject, &Finding::subject);
        REQUIRE(finding != findings.end());
        CHECK_THAT(finding->state + '\n' + finding->fix, ContainsSubstring(words));
        CHECK(finding->verdict == verdict);
        CHECK(finding->fix.empty() == (verdict == ok));
    }

    Machine machine{path(), "6.12.9",
                    ModuleInfo{CCTRACE_ABI_VERSION, "1.0", "orc", ModuleInfo::needed_flags}, 0};
};

TEST_CASE_METHOD(Healthy, "a healthy machine passes every check")
{
    const std::vector<Finding> findings = examine(machine);
    CHECK(findings.size() == 8);
    for (const Finding& finding : findings) {
        CAPTURE(finding.state);
        CHECK(finding.verdict == ok);
    }
}

TEST_CASE_METHOD(Healthy, "the kernel's version is judged")
{
    unload();
    const auto [release, verdict] = GENERATE(table<std::string, Verdict>({{"5.15.0-91", failure},
                                                                          {"6.1.0-28-amd64", ok},
                                                                          {"6.10.2", note},
                                                                          {"7.0.1", note},
                                                                          {"7.3.8", ok}}));
    machine.release = release;
    expect("kernel", verdict, release);
}

TEST_CASE_METHOD(Healthy, "a missing kernel option is named")
{
    SECTION("a needed one, in /proc/config.gz")
    {
        unset("PERF_EVENTS");
        run("gzip <boot/config-6.12.9 >proc/config.gz && rm -r boot");
        expect("configuration", failure, "lacks CONFIG_PERF_EVENTS\n");
    }
    SECTION("each that the module's build insists on")
    {
        write("boot/config-6.12.9", "CONFIG_X86_64=y\n");
        std::istringstream options(shell("grep '^#if' " SOURCE_DIR "/kmod/compat/config.h | "
                                         "grep -o 'CONFIG_[A-Z0-9_]\\{3,\\}' | "
                                         "grep -v 'X86_64\\|UNWINDER'"));
        for (std::string option; options >> option;)
            expect("configuration", failure, option);
    }
    SECTION("a useful one")
    {
        unset("UPROBE_EVENTS");
        expect("configuration", note, "lacks CONFIG_UPROBE_EVENTS\n");
    }
    SECTION("either unwinder will do")
    {
        unset("UNWINDER_ORC");
        expect("configuration", failure, "CONFIG_UNWINDER_ORC");
        append("boot/config-6.12.9", "CONFIG_UNWINDER_FRAME_POINTER=y\n");
        expect("configuration", ok, "");
    }
    SECTION("no configuration")
    {
        run("rm -r boot");
        expect("configuration", ok, "not found");
        unload();
        expect("configuration", note, "headers");
    }
}

TEST_CASE_METHOD(Healthy, "a module that is not loaded gets the next step")
{
    unload();
    expect("module", failure, "linux-headers-6.12.9");
    write("lib/modules/6.12.9/build/Makefile", "");
    expect("module", failure, "for this kernel\nInstall the cctrace-dkms package");
    write("lib/modules/6.12.9/modules.dep", "updates/dkms/cctrace.ko.xz:\n");
    expect("module", ok, "will load it");
    write("proc/sys/kernel/modules_disabled", "1\n");
    expect("module", failure, "modules-load.d");
}

TEST_CASE_METHOD(Healthy, "a loaded module must be usable")
{
    machine.module->abi_version = CCTRACE_ABI_VERSION + 1;
    expect("module", ok, "version 1.0");
    run("rm dev/cctrace");
    expect("module", failure, "--device /dev/cctrace");
    machine.module->abi_version = CCTRACE_ABI_VERSION - 1;
    expect("module", failure, "rmmod");
    machine.module.reset();
    machine.module_error = EPERM;
    expect("module", note, "privileges");
    machine.module_error = EIO;
    expect("module", failure, "does not answer");
}

TEST_CASE_METHOD(Healthy, "only CAP_SYS_ADMIN in the first user namespace counts")
{
    write("proc/self/status", "CapEff:\t000001ffffdfffff\n");
    expect("privileges", failure, "sudo");
    write("proc/self/status", "CapEff:\t000001ffffffffff\n");
    write("proc/self/uid_map", "         0       1000          1\n");
    expect("privileges", failure, "user namespace");
}

TEST_CASE_METHOD(Healthy, "only the stricter lockdown forbids recording")
{
    write("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    expect("lockdown", ok, "signed");
    write("sys/kernel/security/lockdown", "none integrity [confidentiality]\n");
    expect("lockdown", failure, "lockdown=integrity");
}

TEST_CASE_METHOD(Healthy, "the signing steps are shown where a signature is needed")
{
    SECTION("Secure Boot")
    {
        write("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
              std::string("\6\0\0\0\1", 5));
        expect("Secure Boot", ok, "on; modules need no signature");
        write("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    }
    SECTION("module.sig_enforce")
    {
        write("sys/module/module/parameters/sig_enforce", "Y\n");
    }
    expect("Secure Boot", ok, "must be signed");
    unload();
    expect("Secure Boot", note, "mokutil --import");
    expect("Secure Boot", note, "/lib/modules/6.12.9/build/scripts/sign-file");
}

TEST_CASE_METHOD(Healthy, "tracefs and the PMU are optional")
{
    run("rm -r sys/kernel/tracing sys/bus");
    expect("PMU", note, "-cpu host");
    expect("tracefs", note, "mount -t tracefs");
    write("proc/self/mounts", "tracefs /sys/kernel/tracing tracefs rw 0 0\n");
    expect("tracefs", note, "cannot read");
    write("proc/filesystems", "nodev\tsysfs\n");
    expect("tracefs", note, "CONFIG_FTRACE");
}

} // namespace
} // namespace cctrace
