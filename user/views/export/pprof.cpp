// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"

#include "base/text.hpp"
#include "views/export/pprof_encoder.hpp"

namespace cctrace {
namespace {

std::string_view state_of(Activity activity)
{
    constexpr std::array names{"running", "runnable", "sleeping", "uninterruptible"};
    return names.at(static_cast<std::size_t>(activity));
}

bool has_weights(const Export& profile)
{
    return profile.measure().source != Measure::Source::samples;
}

void add_description(const Export& profile, PprofEncoder& encoder)
{
    // pprof shows the last column.
    encoder.add_column("samples", "count");
    if (has_weights(profile))
        encoder.add_column(profile.measure().is_time() ? "time" : profile.measure().unit,
                           profile.unit());

    const Recording& recording = profile.recording();
    const Progress& progress = recording.progress();
    pprof::Profile& message = encoder.message;
    message.set_unix_time_ns(std::int64_t(recording.header().unix_time * 1'000'000'000));
    message.set_duration_ns(std::int64_t(progress.end - progress.begin));
    message.add_comments_text(encoder.text(profile.measure().name));
    message.add_comments_text(encoder.text(escape(recording.header().command_line)));

    // The tree's first frames are the outermost, and so the program's.
    for (const Frame& frame : profile.tree().frames()) {
        if (frame.location != Frame::nowhere)
            encoder.mapping_id(frame);
    }
}

void add_sample(const Export& profile, const Profile::Entry& entry, PprofEncoder& encoder)
{
    pprof::Sample& sample = encoder.add_sample(entry.node);
    sample.add_values(std::int64_t(entry.amount.samples));
    if (has_weights(profile))
        sample.add_values(std::int64_t(entry.amount.weight));

    const auto add_label = [&](std::string_view key, std::string_view value) {
        pprof::Label& label = *sample.add_labels();
        label.set_key_text(encoder.text(key));
        label.set_value_text(encoder.text(escape(value)));
    };
    const Thread& thread = profile.recording().threads()[entry.thread];
    add_label("event", profile.recording().events()[entry.event].name);
    add_label("comm", thread.comm);
    add_label("pid", std::to_string(thread.pid));
    add_label("tid", std::to_string(thread.tid));
    add_label("state", state_of(entry.activity));
}

} // namespace

void write_pprof(const Export& profile, OutputFile& output)
{
    const AddressSpace space(profile.recording());
    PprofEncoder encoder(profile.recording(), profile.tree(), space);
    GzipStream gzip(std::bind_front(&OutputFile::write, &output));
    add_description(profile, encoder);
    for (const Profile::Entry& entry : profile.entries()) {
        add_sample(profile, entry, encoder);
        gzip.write(encoder.message.SerializeAsString());
        encoder.message.Clear();
    }
    gzip.write(encoder.message.SerializeAsString(), Z_FINISH);
}

} // namespace cctrace
