// SPDX-License-Identifier: GPL-2.0-only
#include "recording/summary.hpp"
#include "tests/support/catch.hpp"
#include "views/summary_text.hpp"

namespace cctrace {

TEST_CASE("the summary gives each ending and each loss a line")
{
    Summary summary;
    for (int count = 0; count < 5; ++count)
        summary.add(Ending::NONE, Ending::COMPLETE, Quality::complete);
    summary.add(Ending::COMPLETE, Ending::NONE, Quality::complete);
    summary.add(Ending::NONE, Ending::COMPLETE, Quality::guessed);
    summary.add(Ending::BAD_FRAME, Ending::TABLE_LATE, Quality::incomplete);
    summary.add(Ending::NONE, Ending::EXITED, Quality::incomplete);
    summary.add(Ending::NONE, Ending::EXITED, Quality::incomplete);
    summary.exited = 1;
    summary.file_size = 2048;
    summary.progress = {1'000'000'000,
                        3'500'000'000,
                        {{"fired", 17},
                         {"lost_ring_full", 4},
                         {"lost_nested", 3},
                         {"deferrals", 2},
                         {"pauses", 6},
                         {"pause_ns", 1'500'000},
                         {"pause_timeouts", 1},
                         {"throttles", 8}}};
    CHECK(summary_text(summary) ==
          "Samples:    10 in 2.50 s\n"
          "   60.0%  complete (6)\n"
          "   10.0%  reach a root through guessed frames (1)\n"
          "   10.0%  taken in exit or exec, when there was no user stack (1)\n"
          "   20.0%  incomplete; 'cctrace explain' says why (2)\n"
          "   10.0%    user: table late (1)\n"
          "   10.0%    user: exited (1)\n"
          "   10.0%    kernel: bad frame (1)\n"
          "   10.0%  have no user stack: idle or kernel threads (1)\n"
          "Deferrals:  2\n"
          "Pauses:     6, 1.5 ms in all, 1 timed out\n"
          "Lost:       7 of 17 events\n"
          "       4  found the ring full (raise --buffer-size)\n"
          "       3  fired inside another event\n"
          "Also:\n"
          "       8  throttles: the kernel held back sampling (lower -F)\n"
          "File size:  2.0 KiB\n");
}

} // namespace cctrace
