// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/source_reader.hpp"

#include "base/text.hpp"
#include "recording/name_codec.hpp"
#include "terminal/progress_bar.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>

namespace cctrace {
namespace {

/// Part of a query. The child answers each batch with one message: a 64-bit size, then the names.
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

void answer(std::span<const Batch> batches, int pipe)
{
    std::FILE* const out = ::fdopen(pipe, "w");
    std::optional<ElfSymbols> symbols;
    const SourceQuery* opened = nullptr;
    for (const Batch& batch : batches) {
        if (std::exchange(opened, batch.query) != batch.query)
            symbols.emplace(batch.query->open());
        std::vector<CodeName> names;
        for (const auto& [id, location] : batch.locations)
            names.push_back(symbols->name_with_source(location.address, location.exact));
        const std::vector<std::byte> message = encode_names(names);
        const std::uint64_t size = message.size();
        std::fwrite(&size, sizeof size, 1, out);
        std::fwrite(message.data(), 1, size, out);
        std::fflush(out);
    }
}

/// The parent's end of a child that answers batches in their order.
class DwarfReader {
public:
    enum class Outcome : std::uint8_t { answered, died, cancelled };

    DwarfReader(std::span<const Batch> batches, int cancel_fd) : cancel_fd_(cancel_fd)
    {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0)
            throw Error("cannot make a pipe: {}", error_text());
        pipe_ = UniqueFd(ends[0]);
        const UniqueFd childs_end(ends[1]);
        pid_ = ::fork();
        if (pid_ < 0)
            throw Error("cannot start a process: {}", error_text());
        if (pid_ > 0)
            return;
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        try {
            answer(batches, childs_end.get());
        } catch (const std::exception&) {
            ::_exit(1);
        }
        ::_exit(0);
    }
    DwarfReader(const DwarfReader&) = delete;
    DwarfReader& operator=(const DwarfReader&) = delete;
    ~DwarfReader()
    {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

    Outcome receive(std::vector<std::byte>& message)
    {
        std::uint64_t size = 0;
        const Outcome outcome = read(std::as_writable_bytes(std::span(&size, 1)));
        if (outcome != Outcome::answered)
            return outcome;
        message.resize(size);
        return read(message);
    }

private:
    Outcome read(std::span<std::byte> to)
    {
        while (!to.empty()) {
            std::array<pollfd, 2> sources{{{cancel_fd_, POLLIN, 0}, {pipe_.get(), POLLIN, 0}}};
            if (::poll(sources.data(), sources.size(), -1) < 0)
                continue;
            if (sources[0].revents != 0)
                return Outcome::cancelled;
            const ssize_t got = ::read(pipe_.get(), to.data(), to.size());
            if (got <= 0)
                return Outcome::died;
            to = to.subspan(got);
        }
        return Outcome::answered;
    }

    int cancel_fd_;
    UniqueFd pipe_;
    pid_t pid_;
};

std::vector<NamedLocation> names_in(std::span<const std::byte> message, const Batch& batch)
{
    std::vector<CodeName> found = decode_names(message);
    std::vector<NamedLocation> names;
    for (const auto& [id, location] : batch.locations)
        names.push_back({id, std::move(found.at(names.size()))});
    return names;
}

} // namespace

bool read_sources(std::span<const SourceQuery> queries, const SourceReceiver& receive,
                  int cancel_fd)
{
    const std::vector<Batch> batches = batches_of(queries);
    ProgressBar bar("Reading debug information", batches.size());
    std::unique_ptr<DwarfReader> reader;
    const SourceQuery* fatal = nullptr;
    std::vector<std::byte> message;
    for (auto batch = batches.begin(); batch != batches.end(); ++batch, bar.advance()) {
        if (batch->query == fatal)
            continue;
        if (!reader)
            reader = std::make_unique<DwarfReader>(std::span(batch, batches.end()), cancel_fd);
        switch (reader->receive(message)) {
        case DwarfReader::Outcome::answered:
            if (!receive(names_in(message, *batch)))
                return true;
            break;
        case DwarfReader::Outcome::died:
            reader.reset();
            fatal = batch->query;
            warn(fmt::format("cannot read the debug information of {}; it gets no source lines",
                             escape(fatal->path)));
            break;
        case DwarfReader::Outcome::cancelled:
            return false;
        }
    }
    return true;
}

} // namespace cctrace
