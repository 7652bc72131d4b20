// SPDX-License-Identifier: GPL-2.0-only
#include "tests/support/catch.hpp"
#include "tests/support/recording_builder.hpp"
#include "views/thread_stacks.hpp"

#include <regex>

using namespace cctrace;

TEST_CASE("threads share a paragraph only if their states and whole chains are the same")
{
    RecordingBuilder builder;
    const auto add = [&](const Thread& thread, char state, Ending ending = Ending::COMPLETE) {
        Sample sample = builder.sample("start;?work", "futex");
        sample.thread = builder.writer().add_thread(thread);
        sample.period = state;
        sample.chain.user.ending = ending;
        builder.add(sample);
    };
    add({7, 12, "pool"}, 'S');
    add({7, 10, "pool"}, 'D');
    add({7, 9, "pool"}, 'S');
    add({7, 7, "\x1b[2J"}, 'S');
    add({7, 11, "pool"}, 'S', Ending::DEPTH_LIMIT);
    add({8, 8, "other"}, 'S');

    const std::string text = describe_threads(builder.finish(), 7);
    const std::string frames = "    futex ([kernel])\n"
                               "    work [guessed] (app)\n"
                               "    start (app)\n";
    CHECK(std::regex_replace(text, std::regex(R"(\+0x\w+)"), "") ==
          "Process 7: 5 threads\n"
          "\n3 threads, sleeping: 7 (\\x1b[2J), 9 12 (pool)\n" +
              frames + "\n1 thread, uninterruptible: 10 (pool)\n" + frames +
              "\n1 thread, sleeping: 11 (pool)\n" + frames + "    [incomplete: depth limit]\n");
}
