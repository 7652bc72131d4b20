// SPDX-License-Identifier: GPL-2.0-only
#include "recording/format/chunks.hpp"
#include "tests/recording/recordings.hpp"
#include "tests/support/catch.hpp"

#include <random>

namespace cctrace::test {
namespace {

using format::ChunkType;

constexpr std::size_t signature_size = 12;

/// Whether a half is what was written, or its inner part with an ending that says so.
bool is_honest(const PlainHalf& read, const PlainHalf& written)
{
    return read == written ||
           (read.ending == Ending::RESULT_LOST && read.frames.size() <= written.frames.size() &&
            std::equal(read.frames.begin(), read.frames.end(), written.frames.begin()));
}

/// Whether each sample was written, in this order, and differs only by what it owns up to.
bool is_honest(const std::vector<PlainSample>& read, const std::vector<PlainSample>& written)
{
    auto original = written.begin();
    return std::ranges::all_of(read, [&](const PlainSample& sample) {
        original = std::ranges::find(original, written.end(), sample.time, &PlainSample::time);
        return original != written.end() &&
               (sample.event == original->event || sample.event == "[lost]") &&
               (sample.comm == original->comm || sample.comm == "[lost]") &&
               is_honest(sample.kernel, original->kernel) &&
               is_honest(sample.user, original->user) && is_honest(sample.waker, original->waker);
    });
}

std::vector<format::Chunk> chunks_of(const std::string& bytes)
{
    const UniqueFd fd = MemoryFile(bytes).open();
    format::ChunkReader reader(fd.get(), bytes.size(), "");
    reader.check_signature();
    std::vector<format::Chunk> chunks;
    while (const auto chunk = reader.next())
        chunks.push_back(*chunk);
    return chunks;
}

/// A file of chunks with right checksums around any contents.
class Forgery {
public:
    template <typename... Values>
    Forgery& chunk(ChunkType type, const Values&... values)
    {
        format::Encoder body;
        body(values...);
        chunks_.add(type, {body.bytes()});
        chunks_.write();
        return *this;
    }

    Forgery& with_location()
    {
        return chunk(ChunkType::files, 0U, File{}).chunk(ChunkType::locations, 0U, Location{});
    }

    Recording open() const { return Recording(file_.path()); }
    Summary read_all() const { return open().summary(); }

private:
    MemoryFile file_;
    UniqueFd fd_ = file_.open();
    format::ChunkWriter chunks_{fd_.get()};
};

} // namespace

TEST_CASE("a file cut at any byte gives every sample that was flushed, and says that it is cut")
{
    const RandomRecording made(1, 20, 5);
    for (std::size_t size = signature_size; size < made.bytes.size(); ++size) {
        CAPTURE(size);
        const Recording recording = read(made.bytes.substr(0, size));
        const auto batches = std::ranges::upper_bound(made.flushes, size) - made.flushes.begin();
        const std::vector expected(made.samples.begin(), made.samples.begin() + 5 * batches);
        REQUIRE((plain_samples(recording) == expected));
        REQUIRE(recording.damage().cut);
        REQUIRE(recording.damage().corrupt_chunks == 0);
    }
}

TEST_CASE("a wrong byte anywhere costs one chunk, and never gives a wrong chain")
{
    const RandomRecording made(2, 20, 5);
    for (std::size_t offset = signature_size; offset < made.bytes.size(); ++offset) {
        CAPTURE(offset);
        std::string bytes = made.bytes;
        bytes[offset] ^= char(1 << offset % 8);
        const Recording recording = read(bytes);
        const std::vector<PlainSample> samples = plain_samples(recording);
        REQUIRE(recording.damage().corrupt_chunks == 1);
        REQUIRE(samples.size() >= 15);
        REQUIRE(is_honest(samples, made.samples));
    }
}

TEST_CASE("any set of corrupt chunks is counted, and never gives a wrong chain")
{
    const RandomRecording made(3, 200, 20);
    const std::vector<format::Chunk> chunks = chunks_of(made.bytes);
    std::mt19937 random(3);
    for (int round = 0; round < 100; ++round) {
        CAPTURE(round);
        std::string bytes = made.bytes;
        std::uint64_t corrupt = 0;
        std::size_t kept = 0;
        for (const auto& [header, body] : std::span(chunks).first(chunks.size() - 1)) {
            if (random() % 8 == 0) {
                bytes.replace(body - sizeof(header), sizeof(header), sizeof(header), '\0');
                ++corrupt;
            } else if (header.type == ChunkType::samples) {
                kept += 20;
            }
        }
        const Recording recording = read(bytes);
        const std::vector<PlainSample> samples = plain_samples(recording);
        REQUIRE(recording.damage().corrupt_chunks == corrupt);
        REQUIRE(!recording.damage().cut);
        REQUIRE(samples.size() == kept);
        REQUIRE(is_honest(samples, made.samples));
    }
}

TEST_CASE("a second recording after the first does not mix with it")
{
    const RandomRecording first(4, 20, 10);
    const bool finished = GENERATE(false, true);
    const std::size_t size = finished ? first.bytes.size() : first.flushes.back();
    CHECK_THROWS_WITH(
        read(first.bytes.substr(0, size) + RandomRecording(5, 200, 10).bytes),
        ContainsSubstring(fmt::format("another recording follows its first {} ", size)));
}

TEST_CASE("what is not a recording of this version says what it is")
{
    std::string newer = RandomRecording(1, 1, 1).bytes;
    newer[8] = 2;
    CHECK_THROWS_WITH(read(newer), ContainsSubstring("format version 2") &&
                                       ContainsSubstring("upgrade cctrace"));
    CHECK_THROWS_WITH(read("PERFILE2h......."), ContainsSubstring("test.data is a perf.data file"));
    CHECK_THROWS_WITH(read("\177ELF............"), ContainsSubstring("not a cctrace recording"));
    CHECK_THROWS_WITH(read(""), ContainsSubstring("is empty"));
    CHECK_THROWS_WITH(read(newer.substr(0, 10)), ContainsSubstring("cut off"));
    CHECK_THROWS_WITH(Recording("/dev/zero"), ContainsSubstring("not a cctrace recording"));
    CHECK_THROWS_WITH(Recording("/"), ContainsSubstring("Is a directory"));
    CHECK_THROWS_WITH(Recording("/no/such\nfile"),
                      ContainsSubstring("cannot open /no/such\\x0afile"));
}

TEST_CASE("a chunk of an unknown type is passed over")
{
    CHECK(Forgery().chunk(ChunkType{99}, "later").read_all().samples() == 0);
}

TEST_CASE("attributes, file kinds and columns of a later version are skipped or named")
{
    Forgery forgery;
    forgery.chunk(ChunkType::files, 0U, File{FileKind{9}, "app.py", {}, {}});
    CHECK(forgery.open().files()[0].kind == FileKind::unknown);
    CHECK(forgery.open().header().machine == "x86_64");

    forgery.chunk(ChunkType::attributes, 0U, 0U, "colour", "red", 0U, 0U, "machine", "aarch64", 77U,
                  3U, "machine", "other");
    CHECK(forgery.open().header().machine == "aarch64");

    // One sample with a time of 0 and no flags, and then a column that this version does not know.
    forgery.chunk(ChunkType::events, 0U, Event{}).chunk(ChunkType::threads, 0U, Thread{});
    CHECK(forgery.chunk(ChunkType::samples, 1U, 1U, 0U, 0U, "more").read_all().samples() == 1);
}

TEST_CASE("contents that no writer makes are refused")
{
    const auto refused = [](const Forgery& forgery, const char* why) {
        CHECK_THROWS_WITH(forgery.read_all(),
                          ContainsSubstring("not a valid recording") && ContainsSubstring(why));
    };
    refused(Forgery().chunk(ChunkType::threads, 4'000'000'000U, Thread{}), "does not define");
    refused(Forgery().chunk(ChunkType::locations, 0U, Location{}), "does not define");
    refused(Forgery().chunk(ChunkType::stacks, 1U, 0U, 1U), "does not define");
    refused(Forgery().with_location().chunk(ChunkType::stacks, 1U, 0U, 0U), "its own caller");
    refused(Forgery().with_location().chunk(ChunkType::stacks, 1U, 0U, 2U), "past its limit");
    refused(Forgery().with_location().chunk(ChunkType::stacks, 0U, 0U, 1U), "a stack twice");
    refused(Forgery().with_location().with_location(), "a location twice");
    refused(Forgery().chunk(ChunkType::header, 1UL << 40), "past its limit");
    refused(Forgery().chunk(ChunkType::header, 100U), "runs past its chunk");
    refused(Forgery().chunk(ChunkType::results, 1U, Ending::DEFERRED, 0U), "is deferred");
    refused(Forgery().chunk(ChunkType::results, 4'000'000'000U, 0U, 0U), "more than the limit");
    refused(Forgery().chunk(ChunkType::samples, 1U, 1U, 0U, 0U), "does not define");
}

} // namespace cctrace::test
