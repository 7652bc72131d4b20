// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/script.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"
#include "profile/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

namespace cctrace {
namespace {

constexpr std::string_view waker_event = "waker";

/// Parsers take a line that begins with a space for a frame, with '#' for a comment, and a file
/// that begins with '{' for JSON.
std::string comm_of(const Thread& thread)
{
    const std::string_view comm = thread.comm;
    if (comm.empty())
        return fmt::format(":{}", thread.tid);
    if (comm.find_first_of(" #{") == 0)
        return escape(comm.substr(0, 1), comm.substr(0, 1)) + escape(comm.substr(1));
    return escape(comm);
}

/// Parsers take the last " (" of a frame for the start of its file.
std::string path_of(const File& file)
{
    if (file.path.empty())
        return "[unknown]";
    return escape(file.path, file.path.find(" (") == std::string::npos ? "" : "()");
}

class ScriptWriter {
public:
    ScriptWriter(const Recording& recording, const ScriptOptions& options, OutputFile& output)
        : recording_(recording), options_(options), output_(output), addresses_(recording),
          decoders_(recording.events().size()), frames_(recording.locations().size())
    {
        for (const Event& event : recording.events()) {
            event_names_.push_back(escape(event.name, " "));
            event_width_ = std::max(event_width_, std::min<std::size_t>(event.name.size(), 64));
        }
    }

    void write(const Sample& sample)
    {
        write_wakeups_until(sample.time);
        add_header(sample, sample.thread, event_names_[sample.event]);
        if (recording_.events()[sample.event].kind == EventKind::off_cpu)
            add_wait_fields(sample);
        else
            text_ += decoder(sample.event).text(sample.fields);
        finish_sample(sample.chain);

        if (options_.wakers && sample.has_waker) {
            const Nanoseconds blocked = sample.woken() - sample.time;
            Sample& wakeup = wakeups_.emplace(sample.time + blocked, sample)->second;
            wakeup.time += blocked;
            wakeup.period = blocked;
            wakeup.fields = {};
        }
    }

    void write_wakeups_until(Nanoseconds time)
    {
        while (!wakeups_.empty() && wakeups_.begin()->first <= time) {
            const Sample wakeup = wakeups_.extract(wakeups_.begin()).mapped();
            add_header(wakeup, wakeup.waker.thread, waker_event);
            add_thread_fields("woken", wakeup.thread);
            if (wakeup.waker.interrupt)
                text_ += " waker=[interrupt]";
            finish_sample(wakeup.waker.chain);
        }
    }

private:
    template <typename... Args>
    void add(fmt::format_string<Args...> format, Args&&... args)
    {
        fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    }

    const FieldDecoder& decoder(EventId event)
    {
        if (!decoders_[event])
            decoders_[event].emplace(recording_.events()[event], &addresses_);
        return *decoders_[event];
    }

    void add_header(const Sample& sample, ThreadId id, std::string_view event)
    {
        const Thread& thread = recording_.threads()[id];
        add("{} {:>5}/{:<5} [{:03}] {:>5}.{:06}: {:>10} {:>{}}: ", comm_of(thread), thread.pid,
            thread.tid, sample.cpu, sample.time / 1'000'000'000, sample.time / 1'000 % 1'000'000,
            sample.period, event, event_width_);
    }

    void add_wait_fields(const Sample& sample)
    {
        add("state={} duration_ns={} runnable_ns={}", name_of(sample.state), sample.period,
            sample.runnable);
        if (!sample.has_waker)
            return;
        text_ += ' ';
        if (sample.waker.interrupt)
            text_ += "waker=[interrupt]";
        else
            add_thread_fields("waker", sample.waker.thread);
    }

    void add_thread_fields(std::string_view role, ThreadId id)
    {
        const Thread& thread = recording_.threads()[id];
        add("{0}={1} {0}_pid={2} {0}_tid={3}", role, escape(thread.comm, " "), thread.pid,
            thread.tid);
    }

    void finish_sample(const Chain& chain)
    {
        text_ += '\n';
        if (options_.detail.kernel)
            add_half(chain.kernel);
        if (options_.detail.user)
            add_half(chain.user);
        text_ += '\n';
        flush();
    }

    void flush()
    {
        output_.write(text_);
        text_.clear();
    }

    void add_half(const HalfChain& half)
    {
        constexpr std::size_t flush_size = 1 << 20;

        const auto nodes = recording_.stacks();
        for (StackId stack = half.stack; stack != empty_stack; stack = nodes[stack].callers) {
            std::string& lines = frames_[nodes[stack].location];
            if (lines.empty())
                lines = describe(nodes[stack].location);
            text_ += lines;
            if (text_.size() >= flush_size)
                flush();
        }
        if (!is_whole(half.ending))
            add("\t{:>16} {} ([unknown])\n", 0, incomplete_name(half.ending));
    }

    [[nodiscard]] std::string describe(LocationId id) const
    {
        const Location& location = recording_.locations()[id];
        const std::string file = path_of(recording_.files()[location.file]);

        std::string lines;
        for (const DisplayFrame& frame : display_frames(recording_, id, Parameters::hidden)) {
            if (frame.inlined && !options_.detail.inlined)
                continue;
            lines += fmt::format("\t{:>16x} {} ({})\n", location.address, symbol_text(id, frame),
                                 frame.inlined ? "inlined" : file);
            // With " (" in it, parsers would take this line for a frame.
            if (options_.lines && !frame.source_file.empty())
                lines += fmt::format("  {}:{}\n", escape(frame.source_file, "("), frame.line);
        }
        return lines;
    }

    [[nodiscard]] std::string symbol_text(LocationId id, const DisplayFrame& frame) const
    {
        const Location& location = recording_.locations()[id];
        const char* const mark = location.guessed ? " [guessed]" : "";
        if (!frame.inlined && !is_named(recording_, id))
            return fmt::format("[unknown]{}", mark);
        // Parsers drop a frame that begins with '(', as "(anonymous namespace)::f" does.
        return fmt::format("{}{}{}+{:#x}", frame.function.starts_with('(') ? "::" : "",
                           frame.function, mark, location.address - recording_.name(id).start);
    }

    const Recording& recording_;
    const ScriptOptions& options_;
    OutputFile& output_;
    KernelAddresses addresses_;
    std::vector<std::string> event_names_;
    std::size_t event_width_ = 0;
    std::vector<std::optional<FieldDecoder>> decoders_; ///< by event
    std::vector<std::string> frames_;                   ///< by location
    std::multimap<Nanoseconds, Sample> wakeups_;        ///< of waits that have begun
    std::string text_;
};

} // namespace

void write_script(const Recording& recording, const Filter& filter, const ScriptOptions& options,
                  OutputFile& output)
{
    ScriptWriter writer(recording, options, output);
    recording.for_each_sample_by_time([&](const Sample& sample) {
        if (filter.accepts(sample))
            writer.write(sample);
    });
    writer.write_wakeups_until(~Nanoseconds{0});
}

} // namespace cctrace
