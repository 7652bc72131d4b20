// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "events/event_spec.hpp"

#include <optional>

namespace cctrace {

/// The events that sysfs describes, on the system whose root directory is `root`.
class Pmus {
public:
    explicit Pmus(const std::string& root = "");

    /// For "r01c2", "cpu/event=0xc2,umask=1/", "cpu/mem-loads/" or "mem-loads". Nothing for a name
    /// of no such form. Throws Error for one that has the form, and no meaning.
    [[nodiscard]] std::optional<EventSpec> find(const std::string& name) const;

    /// The names of the processor's own events, as "cpu/mem-loads/".
    [[nodiscard]] std::vector<std::string> names() const;

private:
    [[nodiscard]] EventSpec from_terms(const std::string& name, const std::string& pmu,
                                       std::string_view terms) const;
    void apply_term(EventSpec& event, const std::string& pmu, std::string_view term) const;
    [[nodiscard]] std::optional<std::string> read(const std::string& pmu,
                                                  const std::string& file) const;

    std::string folder_;
};

} // namespace cctrace
