// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace cctrace::test {

using Names = std::vector<std::string>;

/// How the walker did at each instruction of a run, against the chain of calls really made.
struct Steps {
    std::size_t total = 0;
    /// The run is cut off there.
    std::size_t limit = 0;
    /// Whole and true, but with a frame that is flagged as guessed.
    std::size_t guessed = 0;
    /// Whole, and the chain of the place that a longjmp or a switch of stacks is about to reach.
    std::size_t ahead = 0;
    std::string last_ahead;
    /// Where libdwfl found the same addresses as the walker.
    std::size_t like_libdwfl = 0;
    std::size_t threads = 1;
    /// Where the link register had a signature.
    std::size_t signed_links = 0;

    /// By address, the true beginnings of chains that ended with a reason, and the false chains.
    std::map<std::uint64_t, std::string> stopped;
    std::map<std::uint64_t, std::string> wrong;
    /// Those of the false chains that claim to be whole, and have no guessed frame.
    std::map<std::uint64_t, std::string> silently_wrong;
    /// Whole chains that have a guessed frame, be they true or false.
    std::size_t flagged = 0;
    /// Those in which more is in doubt than the caller of the interrupted function.
    std::size_t flagged_further = 0;
    /// How many whole chains had each sequence of an interpreter's frames.
    std::map<std::string, std::size_t> interpreted;

    /// The names of the functions, or of the files without names, that were stepped through.
    std::set<std::string> visited;
    /// The walk at the first mark, and the name of its ending.
    Names first_chain;
    std::string first_ending;
};

enum class Span {
    whole_run,     ///< from the first instruction after exec to the exit
    between_marks, ///< from one breakpoint instruction, or SIGTRAP, to the next
    first_mark,    ///< no steps at all
};

/// Runs a program under ptrace, for a limited number of steps. New threads and children are stepped
/// through as they start.
Steps step_through(const Names& command, Span span, const Names& environment = {},
                   std::size_t limit = 0);

/// The first few of `places`, for the message of a failure.
std::string list_of(const std::map<std::uint64_t, std::string>& places);

} // namespace cctrace::test
