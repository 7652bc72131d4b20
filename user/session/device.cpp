// SPDX-License-Identifier: GPL-2.0-only
#include "session/device.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "session/retry.hpp"

#include <elf.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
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

/// This process's vDSO, as a file. Its section headers come last.
UniqueFd copy_of_vdso()
{
    const auto* image = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    if (image == nullptr)
        return {};
    const std::size_t size = image->e_shoff + std::size_t{image->e_shnum} * image->e_shentsize;
    UniqueFd copy(::memfd_create("vdso", MFD_CLOEXEC));
    if (!copy || ::write(copy.get(), image, size) != static_cast<ssize_t>(size))
        return {};
    return copy;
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

CodeFile Device::open_file(std::uint32_t id) const
{
    cctrace_file file{};
    file.id = id;
    bool described = false;
    retry_on_enomem([&] {
        described = ::ioctl(fd(), CCTRACE_IOC_FILE, &file) == 0;
        return described ? std::max(-file.fd, 0) : errno;
    });
    if (!described)
        return {};
    switch (file.kind) {
    case CCTRACE_FILE_VDSO:
        return {FileKind::vdso, "[vdso]", copy_of_vdso()};
    case CCTRACE_FILE_JIT:
        return {FileKind::jit, fmt::format("/tmp/perf-{}.map", file.pid), UniqueFd(file.fd),
                text_of(file.path), file.base};
    default:
        return {file.kind == CCTRACE_FILE_REGULAR ? FileKind::elf : FileKind::unknown,
                text_of(file.path), UniqueFd(file.fd)};
    }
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

std::string Device::kernel_symbol(std::uint64_t address) const
{
    cctrace_symbol symbol{};
    symbol.address = address;
    return ::ioctl(fd(), CCTRACE_IOC_SYMBOL, &symbol) == 0 ? text_of(symbol.text) : std::string();
}

} // namespace cctrace
