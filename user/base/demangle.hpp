// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <string>
#include <string_view>

namespace cctrace {

/// The readable form of a C++ or Rust symbol, with parameters and any "@plt" but without Rust's
/// hashes. Any other name, and one that would cost too much to expand, comes back as it is.
std::string demangle(std::string_view symbol);

/// Likewise, but without the parameters and the return type.
std::string demangle_name_only(std::string_view symbol);

} // namespace cctrace
