// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/probe_definition.hpp"
#include "events/tracefs.hpp"

#include <string>
#include <string_view>

namespace cctrace {

/// A kprobe or uprobe event, which exists as long as this object does. The kernel removes only
/// unused probes, so close the session first.
class Probe {
public:
    /// Begins the name of the probes' system. The maker's pid namespace and pid follow.
    static constexpr std::string_view system_prefix = "cctrace_probes_";

    /// Removes the probes of cctrace processes that no longer exist.
    static void remove_orphans(const Tracefs& tracefs);

    Probe(Tracefs tracefs, const ProbeDefinition& definition);
    Probe(const Probe&) = delete;
    Probe& operator=(const Probe&) = delete;
    ~Probe();

    /// "system/event", as under the events directory.
    [[nodiscard]] const std::string& path() const { return path_; }

    [[nodiscard]] const std::string& name() const { return name_; }

    /// The calls whose return the kernel could not follow.
    [[nodiscard]] std::uint64_t missed_returns() const;

private:
    [[noreturn]] void fail(int error) const;

    Tracefs tracefs_;
    std::string_view control_file_;
    std::string name_;
    std::string path_;
    bool is_kretprobe_;
};

} // namespace cctrace
