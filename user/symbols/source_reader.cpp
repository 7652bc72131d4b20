// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/source_reader.hpp"

#include "base/helper.hpp"
#include "base/text.hpp"
#include "recording/name_codec.hpp"
#include "terminal/progress_bar.hpp"

#include <array>

namespace cctrace {
namespace {

/// Part of a query. The child answers each batch with one message.
struct Batch {
    const SourceQuery* query;
    std::span<const std::pair<LocationId, Location>> locations;
};

std::vector<Batch> batches_of(std::span<const SourceQuery> queries)
{
    constexpr std::size_t batch_size = 256;

    std::vector<Batch> batches;
    for (const SourceQuery& query : queries) {
        for (std::span rest = query.locations; !rest.empty();) {
            batches.push_back({&query, rest.first(std::min(rest.size(), batch_size))});
            rest = rest.subspan(batches.back().locations.size());
        }
    }
    return batches;
}

void answer(std::span<const Batch> batches, Channel& channel)
{
    std::optional<Describer> describe;
    const SourceQuery* opened = nullptr;
    for (const Batch& batch : batches) {
        if (std::exchange(opened, batch.query) != batch.query)
            describe.emplace(batch.query->open());
        std::vector<CodeName> names;
        for (const auto& [id, location] : batch.locations)
            names.push_back((*describe)(id, location));
        channel.send(encode_names(names));
    }
}

std::vector<NamedLocation> names_in(std::string_view message, const Batch& batch)
{
    std::vector<CodeName> found = decode_names(message);
    std::vector<NamedLocation> names;
    for (const auto& [id, location] : batch.locations)
        names.push_back({id, std::move(found.at(names.size()))});
    return names;
}

} // namespace

Describer::Describer(ElfSymbols symbols)
    : function_([shared = std::make_shared<ElfSymbols>(std::move(symbols))](LocationId,
                                                                            const Location& at) {
          return shared->name_with_source(at.address, at.exact);
      })
{
}

bool read_sources(std::span<const SourceQuery> queries, const SourceReceiver& receive,
                  int cancel_fd)
{
    const std::vector<Batch> batches = batches_of(queries);
    ProgressBar bar("Reading debug information", batches.size());
    std::optional<Helper> reader;
    const SourceQuery* fatal = nullptr;
    for (auto batch = batches.begin(); batch != batches.end(); ++batch, bar.advance()) {
        if (batch->query == fatal)
            continue;
        if (!reader)
            reader.emplace(Helper::start(
                "cctrace-lines", std::bind_front(answer, std::span(batch, batches.end())), true));
        std::array<pollfd, 2> sources{
            {{cancel_fd, POLLIN, 0}, {reader->channel().fd(), POLLIN, 0}}};
        ::poll(sources.data(), sources.size(), -1);
        if (sources[0].revents != 0)
            return false;
        if (const auto message = reader->channel().receive()) {
            if (!receive(names_in(message->bytes, *batch)))
                return true;
        } else {
            reader.reset();
            fatal = batch->query;
            warn(fmt::format("cannot read the debug information of {}; it gets no source lines",
                             escape(fatal->path)));
        }
    }
    return true;
}

} // namespace cctrace
