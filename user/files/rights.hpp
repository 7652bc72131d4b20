// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/unique_fd.hpp"

#include <jobs.pb.h>

namespace cctrace {

/// Gives this process another's rights, for good. Returns false, with errno set, if it cannot.
bool assume_rights(const jobs::Setup& rights, const UniqueFd& user_ns);

/// Opens a file that the owner of those rights has mapped. Its mode does not matter: a program can
/// be mapped without being readable, and the mode can have changed since.
UniqueFd open_mapped_file(const UniqueFd& place);

} // namespace cctrace
