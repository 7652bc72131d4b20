// SPDX-License-Identifier: GPL-2.0-only
#include "events/watchpoint.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include <bit>
#include <set>

namespace cctrace {
namespace {

std::uint64_t address_of_symbol(const std::string& name, const std::string& kallsyms)
{
    std::set<std::uint64_t> addresses;
    for (const std::string& line : lines_of(read_file(kallsyms).value_or(""))) {
        if (line.find(name) == line.npos)
            continue;
        // "ADDRESS TYPE NAME", and for a module a tab and its name.
        if (const auto words = split(line, " \t"); words.size() >= 3 && words[2] == name)
            addresses.insert(parse_number<std::uint64_t>(words[0], 16).value_or(0));
    }
    if (addresses.empty())
        throw Error("the kernel has no symbol '{}'; see /proc/kallsyms, or give an address",
                    escape(name));
    if (addresses.size() > 1)
        throw Error("the kernel has {} symbols '{}'; give the address of one, from /proc/kallsyms",
                    addresses.size(), escape(name));
    if (addresses.contains(0))
        throw Error("the kernel hides the address of '{}'; be root, and lower kernel.kptr_restrict",
                    escape(name));
    return *addresses.begin();
}

std::uint64_t address_of(const std::string& place, const std::string& kallsyms)
{
    const std::vector<std::string> parts = split(place, "+");
    const auto offset = parts.size() > 1 ? parse_c_number(parts[1]) : 0;
    if (parts[0].empty() || parts.size() > 2 || !offset)
        throw Error("'{}' is no place to watch; write mem:0x601040 or mem:SYMBOL+8", escape(place));
    const auto address = parse_c_number(parts[0]);
    return (address ? *address : address_of_symbol(parts[0], kallsyms)) + *offset;
}

std::uint32_t access_of(const std::string& letters)
{
    if (letters == "w")
        return HW_BREAKPOINT_W;
    if (letters == "x")
        return HW_BREAKPOINT_X;
    if (letters != "rw" && letters != "wr")
        throw Error("cannot watch for '{}'; give w, rw or x", escape(letters));
    return HW_BREAKPOINT_RW;
}

} // namespace

EventSpec watchpoint(const std::string& name, const std::string& kallsyms)
{
    const std::vector<std::string> parts = split(name.substr(watchpoint_prefix.size()), ":");
    const std::vector<std::string> place = split(parts[0], "/");
    if (parts.size() > 2 || place.size() > 2)
        throw Error("'{}' is not a watchpoint; write mem:ADDRESS[/LENGTH][:w|rw|x]", escape(name));

    EventSpec event{name, EventKind::tracepoint, PERF_TYPE_BREAKPOINT};
    event.bp_type = access_of(parts.size() > 1 ? parts[1] : "rw");
    const std::uint64_t address = address_of(place[0], kallsyms);
    // The defaults are perf's, and the kernel takes only one length for code.
    const auto length = place.size() > 1 ? parse_c_number(place[1]).value_or(0) : 4;
    const bool is_code = event.bp_type == HW_BREAKPOINT_X;
    if (!std::has_single_bit(length) || length > 8)
        throw Error("cannot watch '{}' bytes; give 1, 2, 4 or 8", escape(place[1]));
    if (!is_code && address % length != 0)
        throw Error("{:#x} is not a multiple of the length, {}; give a shorter one, as in mem:{}/1",
                    address, length, escape(place[0]));
    event.config1 = address;
    event.config2 = is_code ? sizeof(long) : length;
    return event;
}

} // namespace cctrace
