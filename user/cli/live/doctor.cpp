// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/options.hpp"
#include "doctor/checks.hpp"

#include <algorithm>
#include <utility>

namespace cctrace {
namespace {

constexpr Help help{
    "doctor",
    "Check that this machine can record, and say how to fix what stands in the way: the\n"
    "kernel and its configuration, the module, privileges, lockdown, Secure Boot, tracefs\n"
    "and the PMU. The exit status is 1 if 'cctrace record' would fail.",
    "  sudo cctrace doctor\n",
};

std::string_view label_of(Verdict verdict)
{
    if (verdict == Verdict::ok)
        return "ok";
    return verdict == Verdict::note ? "note" : "FAIL";
}

int doctor(const Arguments& arguments)
{
    if (!Options(help).parse(arguments))
        return 0;

    const std::vector<Finding> findings = examine(Machine::current());
    for (const Finding& finding : findings) {
        fmt::print("{:<6}{:<15}{}\n", label_of(finding.verdict), finding.subject,
                   escape(finding.state));
        std::string_view lead = "fix: ";
        for (const std::string_view line : lines_of(finding.fix))
            fmt::print("{:>11}{}\n", std::exchange(lead, ""), escape(line));
    }
    const auto failures = std::ranges::count(findings, Verdict::failure, &Finding::verdict);
    if (failures == 0)
        fmt::print("\nReady to record.\n");
    else
        fmt::print("\nNot ready to record: {} to fix.\n", format_count(failures, "problem"));
    return failures == 0 ? 0 : 1;
}

const Command command("doctor", "check that this machine can record, and say how to fix it",
                      doctor);

} // namespace
} // namespace cctrace
