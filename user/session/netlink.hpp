// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.hpp"
#include "binary/bytes.hpp"

#include <uapi/cctrace.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

struct nl_sock;

namespace cctrace {

/// The module is absent, or has refused a request.
class ModuleError : public Error {
public:
    ModuleError(int number, std::string_view text) : Error("{}", text), number_(number) {}

    /// The errno of the refusal. ENOPROTOOPT says that the module is not loaded.
    [[nodiscard]] int number() const { return number_; }

private:
    int number_;
};

/// The command has run, but the kernel could not say how it went.
struct LostAnswer : ModuleError {
    LostAnswer() : ModuleError(ENOMEM, "the kernel has no memory for the module's answer") {}
};

/// The attributes of one message. What is absent reads as zero or empty.
class Attributes {
public:
    Attributes& u32(cctrace_attribute type, std::uint32_t value) { return put(type, &value, 4); }
    Attributes& u64(cctrace_attribute type, std::uint64_t value) { return put(type, &value, 8); }
    Attributes& flag(cctrace_attribute type) { return put(type, "", 0); }
    Attributes& string(cctrace_attribute type, const std::string& value)
    {
        return put(type, value.c_str(), value.size() + 1);
    }
    Attributes& put(int type, const void* data, std::size_t size);

    /// Element `index` of an attribute that is a T, or an array of them.
    template <typename T>
    [[nodiscard]] T get(cctrace_attribute type, std::size_t index = 0) const
    {
        return value_at<T>(bytes(type), index * sizeof(T));
    }

    [[nodiscard]] std::string text(cctrace_attribute type) const;
    [[nodiscard]] const std::map<int, std::string>& all() const { return values_; }

private:
    [[nodiscard]] std::string_view bytes(cctrace_attribute type) const;

    std::map<int, std::string> values_;
};

/// A socket to the module's generic netlink family, for one thread at a time.
/// Everything throws ModuleError, with the module's own words where it gave any.
class Netlink {
public:
    Netlink();

    /// The reply, which is empty if the command has none.
    Attributes call(cctrace_command command, const Attributes& request = {});
    std::vector<Attributes> dump(cctrace_command command);

private:
    std::vector<Attributes> exchange(cctrace_command command, int flags, const Attributes& request);

    std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
    int family_ = 0;
};

} // namespace cctrace
