// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/chunks.hpp"

// A chunk of samples holds three columns: times, bodies and tracepoint records. Times are noise and
// the rest repeats, so apart they compress both better and faster. A body holds only what differs
// from the sample before.

namespace cctrace::format {

enum SampleBit : unsigned {
    new_event = 1 << 0,
    new_thread = 1 << 1,
    new_cpu = 1 << 2,
    new_period = 1 << 3,
    new_kernel_half = 1 << 4,
    new_user_half = 1 << 5,
    new_fields_size = 1 << 6,
    has_wait = 1 << 7,
};

enum class WakerKind : std::uint8_t { none, thread, interrupt };

/// A half as the file has it.
struct StoredHalf {
    Ending ending = Ending::NONE;
    std::uint32_t key = 0; ///< a cookie if the ending is DEFERRED, else a stack

    bool operator==(const StoredHalf&) const = default;
};

/// What a sample takes over from the one before it in the chunk.
struct SampleContext {
    Nanoseconds time = 0;
    std::uint64_t period = 0;
    EventId event = 0;
    ThreadId thread = 0;
    std::uint32_t cpu = 0;
    std::uint32_t fields_size = 0;
    StoredHalf kernel;
    StoredHalf user;
};

/// Gathers the samples of one chunk.
class SampleEncoder {
public:
    /// Returns whether the chunk is full.
    [[gnu::always_inline]] bool add(const Sample& sample, bool is_wait)
    {
        const std::uint64_t step = sample.time - std::exchange(last_.time, sample.time);
        times_((step << 1) ^ (0 - (step >> 63)));

        std::byte* const start = bodies_.room(max_body_size);
        std::byte* out = start + 1;
        unsigned bits = 0;
        const auto put_if_new = [&]<typename T>(SampleBit bit, T& last, T value) {
            if (value != last) {
                last = value;
                bits |= bit;
                out = put(out, value);
            }
        };
        put_if_new(new_event, last_.event, sample.event);
        put_if_new(new_thread, last_.thread, sample.thread);
        put_if_new(new_cpu, last_.cpu, sample.cpu);
        put_if_new(new_period, last_.period, sample.period);
        put_if_new(new_kernel_half, last_.kernel, stored(sample.chain.kernel));
        put_if_new(new_user_half, last_.user, stored(sample.chain.user));
        put_if_new(new_fields_size, last_.fields_size, std::uint32_t(sample.fields.size()));
        if (is_wait) {
            bits |= has_wait;
            out = put_wait(out, sample);
        }
        *start = static_cast<std::byte>(bits);
        bodies_.commit(out);
        fields_.append(sample.fields);

        // A time is taken to need three bytes, which saves measuring a third column.
        size_ += 3 + (out - start) + sample.fields.size();
        return size_ >= usual_chunk_size;
    }

    /// Adds the chunk, if it has any samples, and begins another.
    void move_to(ChunkWriter& chunks);

private:
    static constexpr std::size_t max_body_size = 20 * max_number_size;

    static StoredHalf stored(const HalfChain& half)
    {
        const bool deferred = half.ending == Ending::DEFERRED;
        return {half.ending, deferred ? static_cast<std::uint32_t>(half.cookie) : half.stack};
    }

    static std::byte* put(std::byte* out, std::uint64_t value) { return put_number(out, value); }
    static std::byte* put(std::byte* out, StoredHalf half)
    {
        *out = static_cast<std::byte>(half.ending);
        return put_number(out + 1, half.key);
    }
    static std::byte* put_wait(std::byte* out, const Sample& sample);

    SampleContext last_;
    Encoder times_;
    Encoder bodies_;
    Encoder fields_;
    std::size_t size_ = 0;
};

/// Reads the samples of one chunk, whose bytes it borrows. Ids come out unchecked.
class SampleDecoder {
public:
    explicit SampleDecoder(Bytes chunk);

    /// Returns false at the end of the chunk.
    bool next(Sample& sample);

private:
    StoredHalf read_half();
    void read_wait(Sample& sample);

    SampleContext last_;
    Decoder times_{Bytes()};
    Decoder bodies_{Bytes()};
    Decoder fields_;
};

} // namespace cctrace::format
