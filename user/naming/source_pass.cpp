// SPDX-License-Identifier: GPL-2.0-only
#include "naming/source_pass.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace cctrace {
namespace {

using jobs::Job;

constexpr std::chrono::seconds time_for_a_file(60);
constexpr std::size_t batch_size = 256;

} // namespace

void SourcePass::add(FileId file, std::span<const LocationId> locations)
{
    lacking_[file].insert(locations.begin(), locations.end());
}

void SourcePass::post(Naming::Names names)
{
    naming_.findings.post([&](Findings& found) {
        // A downloaded file may bring a symbol without lines.
        for (NamedLocation& named : names) {
            if (!named.name.symbol.empty() || !named.name.source.empty())
                found.names.push_back(std::move(named));
        }
    });
}

void SourcePass::leave(FileId file)
{
    const std::vector locations(lacking_[file].begin(), lacking_[file].end());
    naming_.ask(Job::OWN_LINES, file, locations, [=, this](const jobs::Answer&, auto names) {
        for (const NamedLocation& named : names)
            lacking_[file].erase(named.location);
        post(std::move(names));
    });
}

void SourcePass::run()
{
    for (const auto& entry : lacking_)
        total_ += entry.second.size();
    next_file();
}

void SourcePass::next_file()
{
    while (!lacking_.empty() && lacking_.begin()->second.empty())
        lacking_.erase(lacking_.begin());
    if (lacking_.empty())
        return;
    const auto entry = lacking_.extract(lacking_.begin());
    SeenFile& seen = naming_.files[entry.key()];
    // A file that is gone or overwritten is looked for, as is its debug file. Only root can use
    // root's cache of downloads.
    const CodeFile code = naming_.device.locate(seen.module_id);
    if (code.kind != FileKind::vdso && (!code.fd || (code.rights.uid != 0 && !seen.has_own_dwarf &&
                                                     !environment("DEBUGINFOD_URLS").empty())))
        seen.module_id = 0;
    next_batch(std::make_shared<Turn>(Turn{entry.key(),
                                           {entry.mapped().rbegin(), entry.mapped().rend()},
                                           WorkerPool::Clock::now() + time_for_a_file}));
}

void SourcePass::next_batch(const std::shared_ptr<Turn>& turn)
{
    const auto batch = std::span(turn->left).last(std::min(turn->left.size(), batch_size));
    const bool in_kernel = is_kernel(naming_.files[turn->file].file.kind);
    naming_.ask(
        in_kernel ? Job::KERNEL_LINES : Job::LINES, turn->file, batch,
        [=, this](const jobs::Answer& answer, auto names) {
            const SeenFile& seen = naming_.files[turn->file];
            post(std::move(names));
            const bool is_late = WorkerPool::Clock::now() > turn->deadline;
            const bool fails = answer.error() != 0 || (is_late && batch.size() < turn->left.size());
            if (fails)
                warn(fmt::format("{} the debug information of {}; it gets no more source lines",
                                 is_late || answer.error() == ETIMEDOUT ? "gave up waiting for"
                                                                        : "cannot read",
                                 escape(seen.file.path)));

            const std::size_t count = fails ? turn->left.size() : batch.size();
            turn->left.resize(turn->left.size() - count);
            done_ += count;
            if (!turn->left.empty())
                return next_batch(turn);
            naming_.pool.forget(seen.module_id, [this] { next_file(); });
        });
}

} // namespace cctrace
