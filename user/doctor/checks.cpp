// SPDX-License-Identifier: GPL-2.0-only
#include "doctor/checks.hpp"

#include "base/text.hpp"
#include "events/counters.hpp"
#include "events/tracefs.hpp"

#include <fmt/format.h>
#include <linux/capability.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace cctrace {
namespace {

using enum Verdict;

bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != text.npos;
}

bool is_loaded(const Machine& machine)
{
    return machine.module || machine.has("/sys/module/cctrace");
}

/// Root inside a user namespace has every capability, but none that the module accepts.
bool is_in_user_namespace(const Machine& machine)
{
    const std::string map = machine.read("/proc/self/uid_map");
    return !map.empty() && !contains(map, " 4294967295");
}

bool has_capability(const Machine& machine, unsigned capability)
{
    constexpr std::string_view label = "CapEff:";
    const std::string status = machine.read("/proc/self/status");
    const std::size_t at = status.find(label);
    return at != status.npos && !is_in_user_namespace(machine) &&
           (std::strtoull(&status[at + label.size()], nullptr, 16) >> capability & 1) != 0;
}

/// "none", "integrity" or "confidentiality"; empty if the kernel does not tell.
std::string lockdown_of(const Machine& machine)
{
    const std::string modes = machine.read("/sys/kernel/security/lockdown");
    const std::size_t start = modes.find('[') + 1;
    return start == 0 ? "" : modes.substr(start, modes.find(']') - start);
}

Finding check_kernel(const Machine& machine)
{
    using Version = std::pair<unsigned, unsigned>;
    Version version;
    std::sscanf(machine.release.c_str(), "%u.%u", &version.first, &version.second);
    const std::string name = "Linux " + machine.release;
    if (version == Version(6, 1) || version == Version(6, 12) || version == Version(7, 3))
        return {ok, name};
    if (version < Version(6, 1) && !is_loaded(machine))
        return {failure, name + " is older than 6.1", "Boot Linux 6.1 or later."};
    return {note, name + " has not been tested; 6.1, 6.12 and 7.3 have",
            "If the module does not build, the error names what this kernel lacks."};
}

Finding check_configuration(const Machine& machine)
{
    if (machine.read("/proc/sys/kernel/ftrace_enabled").starts_with('0'))
        return {failure, "ftrace is turned off, and the module needs it to follow mmap()",
                "sudo sysctl kernel.ftrace_enabled=1"};

    const std::string config = '\n' + machine.kernel_config();
    if (config.size() == 1 && is_loaded(machine))
        return {ok, "not found, but it is enough for the module, which is loaded"};
    if (config.size() == 1)
        return {note, "not found in /proc/config.gz, /boot or /lib/modules",
                "Install this kernel's headers, which hold it."};

    const auto missing = [&](std::initializer_list<std::string_view> options) {
        std::string names;
        for (const std::string_view option : options) {
            const std::vector<std::string> choices = split(option, "|");
            if (std::ranges::none_of(choices, [&](const std::string& choice) {
                    return contains(config, fmt::format("\nCONFIG_{}=y", choice));
                }))
                names += fmt::format("{}CONFIG_{}", names.empty() ? "" : ", ",
                                     fmt::join(choices, " or CONFIG_"));
        }
        return names;
    };
    // kmod/compat/config.h stops the module's build for the same.
    if (const auto names =
            missing({"MODULES", "SMP", "NET", "PERF_EVENTS", "EVENT_TRACING",
                     "DYNAMIC_FTRACE_WITH_REGS|DYNAMIC_FTRACE_WITH_ARGS", "KPROBES", "KALLSYMS"});
        !names.empty())
        return {failure, "lacks " + names, "Boot a kernel that is built with " + names + '.'};
    // arm64 always has frame records.
    if (!missing({"UNWINDER_ORC|UNWINDER_FRAME_POINTER|ARM64"}).empty())
        return {failure, "has no reliable stack unwinder",
                "Boot a kernel that is built with CONFIG_UNWINDER_ORC or "
                "CONFIG_UNWINDER_FRAME_POINTER."};
    if (const auto names = missing({"FTRACE_SYSCALLS", "KPROBE_EVENTS", "UPROBE_EVENTS"});
        !names.empty())
        return {note, "lacks " + names,
                "For all of syscalls:*, kprobe: and uprobe:, boot a kernel that is built with " +
                    names + '.'};
    return {ok, "has all that cctrace uses"};
}

Finding check_absent_module(const Machine& machine)
{
    const std::string modules = "/lib/modules/" + machine.release;
    if (machine.read("/proc/sys/kernel/modules_disabled").starts_with('1'))
        return {failure, "not loaded, and kernel.modules_disabled forbids loading it",
                "List cctrace in /etc/modules-load.d/cctrace.conf, and reboot."};
    if (contains(machine.read(modules + "/modules.dep"), "/cctrace.ko"))
        return {ok, "installed; 'cctrace record' will load it"};

    std::string fix;
    if (!machine.has(modules + "/build"))
        fix = fmt::format("Install the kernel's headers: sudo apt install linux-headers-{}\n",
                          machine.release);
    fix += fmt::format("Install the cctrace-dkms package. Or, in cctrace's source tree:\n"
                       "  make module && sudo insmod build/kmod/{}/cctrace.ko",
                       machine.release);
    return {failure, "not loaded, and not installed for this kernel", fix};
}

Finding check_module(const Machine& machine)
{
    if (!is_loaded(machine))
        return check_absent_module(machine);
    const std::string reload = "  sudo rmmod cctrace && sudo modprobe cctrace";
    if (!machine.module && machine.module_error == EPERM)
        return {note, "loaded, but it refuses to tell its version",
                "See privileges and lockdown below."};
    if (!machine.module)
        return {failure, "loaded, but it does not answer: " + error_text(machine.module_error),
                "Load it again:\n" + reload};

    const ModuleInfo& info = *machine.module;
    const std::string state = fmt::format("version {}, ABI {}", info.version, info.abi_version);
    if (info.abi_version < CCTRACE_ABI_VERSION)
        return {failure,
                fmt::format("{}, but this client needs ABI {}", state, CCTRACE_ABI_VERSION),
                "Install the module of cctrace " CCTRACE_VERSION ", and load that:\n" + reload};
    if (info.is_too_old())
        return {failure, state + ", but it lacks features that this client needs",
                "Install the module of cctrace " CCTRACE_VERSION ", and load that:\n" + reload};
    if (!machine.has(CCTRACE_DEVICE))
        return {failure, state + ", but " CCTRACE_DEVICE " is missing",
                "Give a container --device " CCTRACE_DEVICE "; elsewhere, mount devtmpfs on /dev."};
    return {ok, fmt::format("{}, kernel unwinder: {}", state, info.unwinder)};
}

Finding check_privileges(const Machine& machine)
{
    if (is_in_user_namespace(machine))
        return {failure, "this is a user namespace, where CAP_SYS_ADMIN does not count",
                "Record from outside the container, as root; -p and -a see into it."};
    if (!has_capability(machine, CAP_SYS_ADMIN))
        return {failure, "recording needs CAP_SYS_ADMIN",
                "Run cctrace with sudo. Reading a recording needs no privileges."};
    return {ok, "CAP_SYS_ADMIN"};
}

Finding check_lockdown(const Machine& machine)
{
    const std::string mode = lockdown_of(machine);
    if (mode == "confidentiality")
        return {failure, "confidentiality, which forbids sampling the kernel",
                "Boot with lockdown=integrity on the kernel's command line."};
    if (mode == "integrity")
        return {ok, "integrity, which allows recording with a signed module"};
    return {ok, mode.empty() ? "not reported by the kernel" : mode};
}

/// Lockdown and module.sig_enforce ask for a signature just as Secure Boot does.
Finding check_secure_boot(const Machine& machine)
{
    // An EFI variable begins with four bytes of attributes.
    const std::string variable =
        machine.read("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c");
    const bool is_on = variable.size() == 5 && variable.back() == 1;
    const std::string lockdown = lockdown_of(machine);
    const bool is_enforced =
        lockdown == "integrity" || lockdown == "confidentiality" || (is_on && lockdown.empty()) ||
        machine.read("/sys/module/module/parameters/sig_enforce").starts_with('Y');
    const std::string state = is_on ? "on" : "off";
    if (!is_enforced)
        return {ok, state + "; modules need no signature"};
    if (is_loaded(machine))
        return {ok, state + "; modules must be signed, and this one is loaded"};
    return {note, state + "; the module loads only if a key that the kernel trusts has signed it",
            fmt::format("DKMS signs with a key of its own. Enrol that once, reboot, and choose\n"
                        "\"Enroll MOK\" on the screen that appears:\n"
                        "  sudo mokutil --import /var/lib/dkms/mok.pub\n"
                        "For a module that you built, make a key, sign, and enrol that key:\n"
                        "  openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=cctrace/"
                        " \\\n      -keyout mok.key -outform DER -out mok.pub\n"
                        "  /lib/modules/{}/build/scripts/sign-file sha256 mok.key mok.pub "
                        "cctrace.ko\n"
                        "  sudo mokutil --import mok.pub",
                        machine.release)};
}

Finding check_tracefs(const Machine& machine)
{
    if (const auto tracefs = Tracefs::find(machine.root))
        return {ok, fmt::format("{} events in {}", tracefs->events().size(),
                                tracefs->directory().substr(machine.root.size()))};
    if (!contains(machine.read("/proc/filesystems"), "\ttracefs\n"))
        return {note, "not in this kernel, so there are no trace events",
                "Boot a kernel that is built with CONFIG_FTRACE and CONFIG_EVENT_TRACING."};
    if (contains(machine.read("/proc/self/mounts"), " /sys/kernel/tracing tracefs "))
        return {note, "mounted, but this user cannot read it", "Run cctrace with sudo."};
    return {note, "not mounted; cctrace tries to mount it when a trace event is asked for",
            "To do so now: sudo mount -t tracefs tracefs /sys/kernel/tracing"};
}

Finding check_pmu(const Machine& machine)
{
    if (has_pmu(machine.root))
        return {ok, "present: cycles, cache-misses and the like can be sampled"};
    return {note, "none, so no cycles or cache-misses; the timer and trace events work",
            "In a virtual machine, have the hypervisor offer one (QEMU with KVM: -cpu host)."};
}

} // namespace

std::vector<Finding> examine(const Machine& machine)
{
    using Check = std::pair<std::string_view, Finding (*)(const Machine&)>;
    constexpr auto checks = std::to_array<Check>({
        {"kernel", check_kernel},
        {"configuration", check_configuration},
        {"module", check_module},
        {"privileges", check_privileges},
        {"lockdown", check_lockdown},
        {"Secure Boot", check_secure_boot},
        {"tracefs", check_tracefs},
        {"PMU", check_pmu},
    });
    std::vector<Finding> findings;
    for (const auto& [subject, check] : checks)
        findings.emplace_back(check(machine)).subject = subject;
    return findings;
}

} // namespace cctrace
