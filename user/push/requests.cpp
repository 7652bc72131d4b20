// SPDX-License-Identifier: GPL-2.0-only
#include "push/requests.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"
#include "profile/profile.hpp"
#include "views/export/pprof_encoder.hpp"

#include <push.pb.h>

namespace cctrace {
namespace {

// By default Pyroscope takes 16,000 stacks in a profile and 2 MiB at once, before compression. It
// cuts a stack of over 1,000 frames, and leaves no sign of that.
constexpr std::size_t most_stacks = 16'000;
constexpr std::size_t most_bytes = 512 << 10;
constexpr std::size_t most_frames = 1000;

/// What Pyroscope makes the name of a profile's type from. It refuses a '-' in these.
struct Type {
    const char* name;
    const char* column;
    const char* unit;
};

Type type_of(EventKind kind)
{
    switch (kind) {
    case EventKind::timer:
        return {"process_cpu", "cpu", "nanoseconds"};
    case EventKind::off_cpu:
        return {"off_cpu", "off_cpu", "nanoseconds"};
    case EventKind::span:
        return {"slow_spans", "time", "nanoseconds"};
    default:
        return {"events", "events", "count"};
    }
}

class RequestMaker {
public:
    RequestMaker(const Recording& segment, std::chrono::system_clock::time_point began)
        : segment_(segment), began_(began), space_(segment)
    {
    }

    CallTree tree;

    /// Keeps the innermost frames of a stack that is too deep, and says so.
    NodeId within_limit(NodeId node)
    {
        const std::vector<FrameId> frames = tree.stack(node);
        if (frames.size() <= most_frames)
            return node;
        const TextId gap = tree.add_text(incomplete_name(Ending::DEPTH_LIMIT));
        node = tree.add_node(root_node,
                             tree.add_frame({.function = gap, .kind = FrameKind::incomplete}));
        for (const FrameId frame : std::span(frames).last(most_frames - 1))
            node = tree.add_node(node, frame);
        return node;
    }

    void add_series(const Labels& labels, const Type& type, const std::map<NodeId, Amount>& stacks)
    {
        // Profiles of one series need times of their own.
        auto time = began_;
        for (auto stack = stacks.begin(); stack != stacks.end();
             time += std::chrono::milliseconds(1)) {
            PprofEncoder encoder(segment_, tree, space_);
            describe(encoder, type, time);
            std::string pprof;
            std::uint64_t samples = 0;
            for (std::size_t count = 0;
                 stack != stacks.end() && count < most_stacks && pprof.size() < most_bytes;
                 ++stack, ++count) {
                encoder.add_sample(stack->first)
                    .add_values(static_cast<std::int64_t>(stack->second.weight));
                encoder.message.AppendToString(&pprof);
                encoder.message.Clear();
                samples += stack->second.samples;
            }
            add_profile(labels, std::move(pprof), samples);
        }
    }

    std::vector<PushRequest> finish() && { return std::move(requests_); }

private:
    void describe(PprofEncoder& encoder, const Type& type,
                  std::chrono::system_clock::time_point time) const
    {
        pprof::Profile& message = encoder.message;
        encoder.add_column(type.column, type.unit);
        *message.mutable_period_column() = message.columns(0);
        message.set_period(1);
        message.set_unix_time_ns(std::chrono::nanoseconds(time.time_since_epoch()).count());
        message.set_duration_ns(static_cast<std::int64_t>(time_range_of(segment_).length()));
    }

    void add_profile(const Labels& labels, std::string pprof, std::uint64_t samples)
    {
        push::Request request;
        push::Series& series = *request.add_series();
        for (const auto& [name, value] : labels) {
            push::Label& label = *series.add_labels();
            label.set_name(name);
            label.set_value(value);
        }
        const std::size_t size = request.ByteSizeLong() + pprof.size();
        if (requests_.empty() || bytes_ + size > most_bytes) {
            requests_.emplace_back();
            bytes_ = 0;
        }
        bytes_ += size;

        std::string& gzipped = *series.add_profiles()->mutable_gzipped_pprof();
        GzipStream([&](std::string_view bytes) {
            gzipped += bytes;
        }).write(std::move(pprof), Z_FINISH);
        request.AppendToString(&requests_.back().body);
        requests_.back().samples += samples;
    }

    const Recording& segment_;
    std::chrono::system_clock::time_point began_;
    AddressSpace space_;
    std::vector<PushRequest> requests_;
    std::size_t bytes_ = 0; ///< of the last, before compression
};

/// A process's first thread has its name as it was at the sample, even before an exec.
Labels labels_of(const Thread& thread, const Processes& processes)
{
    const auto found = processes.find(thread.pid);
    Process process = found != processes.end() ? found->second : Process();
    if (thread.tid == thread.pid || process.name.empty())
        process.name = thread.comm;
    return labels_of(process);
}

} // namespace

std::vector<PushRequest> make_requests(const Recording& segment,
                                       std::chrono::system_clock::time_point began,
                                       const Processes& processes, const Labels& given)
{
    Measure everything;
    for (EventId event = 0; event < segment.events().size(); ++event)
        everything.events.push_back(event);
    RequestMaker maker(segment, began);
    const Profile profile =
        make_profile(segment, Filter(segment), everything, {.interpreter = false}, maker.tree);

    std::vector<Labels> of_thread;
    for (const Thread& thread : segment.threads())
        of_thread.push_back(labels_of(thread, processes));
    std::map<EventId, std::map<Labels, std::map<NodeId, Amount>>> stacks;
    for (const Profile::Entry& entry : profile.entries) {
        if (segment.events()[entry.event].kind != EventKind::timer ||
            !segment.threads()[entry.thread].is_idle())
            stacks[entry.event][of_thread[entry.thread]][maker.within_limit(entry.node)] +=
                entry.amount;
    }

    for (const auto& [id, by_labels] : stacks) {
        const Event& event = segment.events()[id];
        const Type type = type_of(event.kind);
        for (const auto& [own, amounts] : by_labels) {
            Labels labels = given;
            labels.insert(own.begin(), own.end());
            labels.insert({{"__name__", type.name},
                           {"event", escape(event.name)},
                           {"host", escape(segment.header().hostname)}});
            maker.add_series(labels, type, amounts);
        }
    }
    return std::move(maker).finish();
}

} // namespace cctrace
