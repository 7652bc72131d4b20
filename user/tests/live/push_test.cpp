// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.hpp"
#include "continuous/trigger_limit.hpp"
#include "push/requests.hpp"
#include "push/server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/recording_builder.hpp"
#include "tests/support/scratch.hpp"

#include <pprof.pb.h>
#include <push.pb.h>

using namespace cctrace;

namespace {

std::vector<pprof::Profile> profiles_of(const Recording& segment)
{
    const Scratch scratch;
    std::vector<pprof::Profile> profiles;
    for (const PushRequest& request : make_requests(segment, {}, {}, {})) {
        push::Request message;
        REQUIRE(message.ParseFromString(request.body));
        std::size_t size = 0;
        for (const push::Series& series : message.series()) {
            scratch.write("profile.gz", series.profiles(0).gzipped_pprof());
            const std::string bytes = scratch.run("zcat profile.gz");
            REQUIRE(profiles.emplace_back().ParseFromString(bytes));
            size += bytes.size();
        }
        CHECK(size < 1 << 20);
    }
    return profiles;
}

} // namespace

TEST_CASE("many stacks become several profiles, each with a time of its own")
{
    RecordingBuilder builder;
    for (int number = 0; number < 17'000; ++number)
        builder.add(builder.sample("main;f" + std::to_string(number)));
    int stacks = 0;
    std::set<std::int64_t> times;
    for (const pprof::Profile& profile : profiles_of(builder.finish())) {
        CHECK(profile.samples_size() <= 16'000);
        CHECK(times.insert(profile.unix_time_ns()).second);
        stacks += profile.samples_size();
    }
    CHECK(stacks == 17'000);
}

TEST_CASE("a stack that the server would cut says so")
{
    std::string frames = "main";
    for (int depth = 0; depth < 1200; ++depth)
        frames += ";down";
    RecordingBuilder builder;
    builder.add(builder.sample(frames));
    const pprof::Profile profile = profiles_of(builder.finish()).at(0);
    CHECK(profile.samples(0).location_ids_size() == 1000);
    CHECK(std::ranges::count(profile.texts(), "[incomplete: depth limit]") == 1);
}

TEST_CASE("a server's address")
{
    const char* good = GENERATE("http://h:1", " http://h:1/\r", "http://h:1/ingest",
                                "http://h:1/push.v1.PusherService/Push");
    CHECK(Endpoint::push_url(good) == "http://h:1/push.v1.PusherService/Push");
    for (const char* bad :
         {"", "h:1", "ftp://h", "http://", "http:///x", "http://h/?a", "http://a b"})
        CHECK_THROWS_WITH(Endpoint::push_url(bad), ContainsSubstring("a server's address"));
    CHECK_THROWS_WITH(Endpoint::push_url("https://me:secret@h"), !ContainsSubstring("secret"));
}

TEST_CASE("credentials as an editor saves them")
{
    CHECK(Endpoint::parse_credentials("\xef\xbb\xbfme:pass word\r\n", "f") == "me:pass word");
    CHECK(Endpoint::parse_credentials("Bearer  token\n", "f") == "token");
    const char* bad = GENERATE("", " \n", "one\ntwo", "\xff\xfem");
    CHECK_THROWS_WITH(Endpoint::parse_credentials(bad, "f"), ContainsSubstring("one line"));
}

TEST_CASE("labels")
{
    CHECK(parse_labels({" Zone = eu=1 "}) == Labels{{"Zone", "eu=1"}});
    for (const char* bad : {"zone", "zone=", "=x", "1a=x", "a-b=x", "__name__=x"})
        CHECK_THROWS_AS(parse_labels({bad}), Error);
    CHECK_THROWS_WITH(parse_labels({"a=1", "a=2"}), ContainsSubstring("twice"));

    const std::string id(64, 'a');
    CHECK(labels_of(Process{"db", "/kubepods/cri-containerd-" + id + ".scope"})["container_id"] ==
          id);
    CHECK(labels_of(Process{"kworker/3:1", "/"})["process"] == "kworker");
}

TEST_CASE("five triggers pass at once, and then one a minute")
{
    TriggerLimit limit;
    std::vector<int> passed;
    for (int second = 1000; second < 1150; ++second) {
        if (limit.allows(second * Nanoseconds{1'000'000'000}))
            passed.push_back(second - 1000);
    }
    CHECK(passed == std::vector{0, 1, 2, 3, 4, 60, 120});
}
