// SPDX-License-Identifier: GPL-2.0-only
#include "session/device.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "session/retry.hpp"

#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace cctrace {
namespace {

bool module_is_loaded()
{
    return ::access("/sys/module/cctrace", F_OK) == 0;
}

bool is_locked_down()
{
    const auto modes = read_file("/sys/kernel/security/lockdown");
    return modes && modes->find("[confidentiality]") != std::string::npos;
}

/// Quietly: if it fails, opening the device does too, and that has the better words.
void run_modprobe()
{
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    std::string program = "/sbin/modprobe";
    std::string module = "cctrace";
    const std::array<char*, 3> words{program.data(), module.data(), nullptr};
    pid_t pid = 0;
    if (::posix_spawn(&pid, words[0], &actions, nullptr, words.data(), environ) == 0)
        ::waitpid(pid, nullptr, 0);
    ::posix_spawn_file_actions_destroy(&actions);
}

[[noreturn]] void explain_refusal(int error)
{
    const bool denied = error == EACCES || error == EPERM;
    if (::geteuid() != 0 && (denied || error == ENOENT))
        throw Error("recording needs root; run cctrace with sudo");
    if (denied && is_locked_down())
        throw Error("the kernel is locked down for confidentiality, which forbids tracing; boot "
                    "without lockdown=confidentiality");
    if (denied)
        throw Error("recording needs CAP_SYS_ADMIN outside any user namespace; run cctrace as the "
                    "system's root");
    if (!module_is_loaded())
        throw Error("the cctrace module is not loaded, and modprobe cannot load it; install "
                    "cctrace-dkms, or see 'cctrace doctor'");
    throw Error("cannot open {}: {}; see 'cctrace doctor'", CCTRACE_DEVICE, error_text(error));
}

template <std::size_t size>
std::string text_of(const char (&field)[size])
{
    return {field, ::strnlen(field, size)};
}

} // namespace

Device::Device()
{
    if (!module_is_loaded() && ::geteuid() == 0)
        run_modprobe();
    const int fd = ::open(CCTRACE_DEVICE, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        explain_refusal(errno);
    fd_ = UniqueFd(fd);
}

CodeFile Device::locate(std::uint32_t id) const
{
    cctrace_file_access access{};
    const cctrace_file& file = access.file;
    access.file.id = id;
    bool described = false;
    retry_on_enomem([&] {
        described = ::ioctl(fd(), CCTRACE_IOC_LOCATE, &access) == 0;
        return described ? std::max(-file.fd, 0) : errno;
    });
    if (!described)
        return {};

    CodeFile code{FileKind::unknown, text_of(file.path), UniqueFd(file.fd)};
    code.rights = {
        access.uid, access.gid, {access.groups, access.groups + access.nr_groups}, access.user_ns};
    code.file_system = access.device;
    if (file.kind == CCTRACE_FILE_JIT) {
        code.kind = FileKind::jit;
        code.perf_map = std::exchange(code.path, fmt::format("/tmp/perf-{}.map", file.pid));
        code.base = file.base;
        code.jit_dump = access.jit_dump;
    } else if (file.kind == CCTRACE_FILE_REGULAR || file.kind == CCTRACE_FILE_VDSO) {
        code.kind = file.kind == CCTRACE_FILE_VDSO ? FileKind::vdso : FileKind::elf;
    }
    return code;
}

UniqueFd Device::open_user_ns(std::uint32_t id) const
{
    return UniqueFd(::ioctl(fd(), CCTRACE_IOC_USER_NS, std::uint64_t{id}));
}

bool Device::has_changed(std::uint32_t id) const
{
    return ::ioctl(fd(), CCTRACE_IOC_VERIFY, std::uint64_t{id}) != 0 && errno == ESTALE;
}

void Device::release(cctrace_file_release file) const
{
    ::ioctl(fd(), CCTRACE_IOC_RELEASE, &file);
}

void Device::refuse(std::uint32_t id) const
{
    ::ioctl(fd(), CCTRACE_IOC_UNREADABLE, std::uint64_t{id});
}

void Device::hurry() const
{
    ::ioctl(fd(), CCTRACE_IOC_HURRY);
}

std::optional<std::uint32_t> Device::add_file(int file) const
{
    const int id = ::ioctl(fd(), CCTRACE_IOC_ADD_FILE, static_cast<unsigned long>(file));
    return id < 0 ? std::nullopt : std::optional<std::uint32_t>(id);
}

std::optional<cctrace_piece_id> Device::wanted_piece() const
{
    cctrace_piece_id id{};
    return ::ioctl(fd(), CCTRACE_IOC_WANTED, &id) == 0 ? std::optional(id) : std::nullopt;
}

int Device::upload(cctrace_piece_id id, std::span<const std::byte> piece) const
{
    const cctrace_upload upload{id, reinterpret_cast<std::uintptr_t>(piece.data()), piece.size()};
    return retry_on_enomem(
        [&] { return ::ioctl(fd(), CCTRACE_IOC_UPLOAD, &upload) == 0 ? 0 : errno; });
}

void Device::add_runtime(const cctrace_runtime& runtime) const
{
    retry_on_enomem([&] { return ::ioctl(fd(), CCTRACE_IOC_RUNTIME, &runtime) == 0 ? 0 : errno; });
}

std::string Device::kernel_symbol(std::uint64_t address) const
{
    cctrace_symbol symbol{};
    symbol.address = address;
    return ::ioctl(fd(), CCTRACE_IOC_SYMBOL, &symbol) == 0 ? text_of(symbol.text) : std::string();
}

} // namespace cctrace
