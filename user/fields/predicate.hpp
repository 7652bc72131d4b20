// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.hpp"
#include "fields/field_list.hpp"
#include "filter/filter.h"

namespace cctrace {

/// An expression in the kernel's filter language, compiled for one event. An empty one is true.
struct Predicate {
    std::vector<cctrace_test> tests;
    std::string text; ///< its globs

    [[nodiscard]] cct_filter view() const
    {
        return {tests.data(), text.data(), static_cast<__u32>(tests.size()),
                static_cast<__u32>(text.size())};
    }

    [[nodiscard]] bool accepts(const cct_facts& facts) const
    {
        const cct_filter filter = view();
        return cct_filter_accepts(&filter, &facts);
    }
};

/// The expression may be sound, but for another event.
class MissingField : public Error {
public:
    using Error::Error;
};

/// Compiles expressions that must all hold. Throws Error with one line that points at the fault
/// and lists the fields of `event`.
Predicate compile_predicate(const std::vector<std::string>& expressions,
                            const std::vector<Field>& fields, std::string_view event);

} // namespace cctrace
