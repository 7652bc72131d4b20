// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "record/pipeline.hpp"
#include "record/watchdog.hpp"

namespace cctrace {

// The steps of a session that can take long. Each says what it waits for, and a signal ends it.

/// Runs a command of the session, and hurries the module if that outlasts `part`.
void run_command(const Watchdog& watchdog, Watchdog::Time part, const Device& device,
                 const std::function<void()>& command);

/// Returns whether the thread has done all its work.
bool await_idle(const Watchdog& watchdog, Watchdog::Time part, PoolThread& thread);

/// Stops the pipeline, and gives its sink the last names and perhaps the source lines.
void finish_naming(Watchdog& watchdog, Pipeline& pipeline, Namer& namer, bool source_lines);

} // namespace cctrace
