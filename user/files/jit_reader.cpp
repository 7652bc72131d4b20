// SPDX-License-Identifier: GPL-2.0-only
#include "files/jit_reader.hpp"

#include "base/file.hpp"
#include "recording/name_codec.hpp"

namespace cctrace {

JitReader::JitReader(UniqueFd folder, const std::string& perf_map)
    : jvm_(folder.get(), perf_map), perf_map_(std::move(folder), perf_map)
{
}

void JitReader::read(const jobs::Job& job, const UniqueFd& dump, jobs::Answer& answer)
{
    if (UniqueFd file = dump_ ? UniqueFd() : reopen_if_regular(dump))
        dump_.emplace(std::move(file));
    if (dump_)
        dump_->refresh();
    else
        perf_map_.refresh();
    answer.set_map_size(dump_ ? dump_->size() : perf_map_.name_bytes());
    answer.set_note(jvm_.advice());

    std::vector<CodeName> names;
    std::vector<CodeName> later_names;
    for (int i = 0; i < job.offsets_size(); ++i) {
        if (!dump_) {
            names.push_back(perf_map_.name(job.offsets(i), job.exact(i)));
            continue;
        }
        // A runtime may report code after it has begun to run, so the first name has no time.
        std::vector<LaterName> history = dump_->history(job.offsets(i), job.exact(i));
        names.push_back(history.empty() ? CodeName{{}, job.offsets(i), {}} : history[0].name);
        for (std::size_t later = 1; later < history.size(); ++later) {
            answer.add_later_places(i);
            answer.add_later_times(history[later].since);
            later_names.push_back(std::move(history[later].name));
        }
    }
    answer.set_names(encode_names(names));
    answer.set_later_names(encode_names(later_names));
}

} // namespace cctrace
