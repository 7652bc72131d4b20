// SPDX-License-Identifier: GPL-2.0-only
#include "capture/source_pass.hpp"

#include "base/progress_bar.hpp"
#include "base/text.hpp"
#include "recording/codec.hpp"
#include "symbols/elf_symbols.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace cctrace {
namespace {

/// Some locations of one file. The child answers each batch with one message: a 64-bit size, then
/// the names.
struct Batch {
    FileId file = 0;
    std::vector<LocationId> locations;
};

std::vector<Batch> batches_of(const SeenCode& code)
{
    constexpr std::size_t batch_size = 256;

    std::vector<std::vector<LocationId>> by_file(code.files.size());
    for (LocationId id = 0; id < code.locations.size(); ++id)
        by_file[code.locations[id].location.file].push_back(id);

    std::vector<Batch> batches;
    for (FileId file = 0; file < by_file.size(); ++file) {
        const FileKind kind = code.files[file].file.kind;
        if (kind != FileKind::elf && kind != FileKind::vdso)
            continue;
        for (std::size_t index = 0; index < by_file[file].size(); ++index) {
            if (index % batch_size == 0)
                batches.push_back({file, {}});
            batches.back().locations.push_back(by_file[file][index]);
        }
    }
    return batches;
}

ElfSymbols symbols_of(const Device& device, const SeenFile& seen)
{
    if (UniqueFd image = device.open_file(seen.module_id).fd)
        return {std::move(image), seen.file.path};
    // It has been overwritten, but its debug file may still be there.
    return {seen.file.path, seen.file.build_id, seen.file.layout, {}};
}

void answer(const Device& device, const SeenCode& code, std::span<const Batch> batches, int pipe)
{
    std::FILE* const out = ::fdopen(pipe, "w");
    std::optional<ElfSymbols> symbols;
    std::optional<FileId> open_file;
    for (const Batch& batch : batches) {
        if (std::exchange(open_file, batch.file) != batch.file)
            symbols.emplace(symbols_of(device, code.files[batch.file]));
        format::Encoder names;
        for (const LocationId id : batch.locations) {
            const Location& location = code.locations[id].location;
            names(symbols->name_with_source(location.address, location.exact));
        }
        const std::uint64_t size = names.size();
        std::fwrite(&size, sizeof size, 1, out);
        std::fwrite(names.bytes().data(), 1, size, out);
        std::fflush(out);
    }
}

/// The parent's end of a child that answers batches in their order.
class DwarfReader {
public:
    enum class Outcome : std::uint8_t { answered, died, cancelled };

    DwarfReader(const Device& device, const SeenCode& code, std::span<const Batch> batches,
                int cancel_fd)
        : cancel_fd_(cancel_fd)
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
            answer(device, code, batches, childs_end.get());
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

void write_names(const Batch& batch, format::Bytes message, Writer& writer)
{
    format::Decoder names(message);
    for (const LocationId id : batch.locations) {
        // Without source it says nothing new, and says less if the file has changed since.
        if (const auto name = names.read<CodeName>(); !name.source.empty())
            writer.name(id, name);
    }
}

} // namespace

void add_source_lines(const Device& device, const SeenCode& code, SharedWriter& writer,
                      int cancel_fd)
{
    const std::vector<Batch> batches = batches_of(code);
    ProgressBar bar("Reading debug information", batches.size());
    std::unique_ptr<DwarfReader> reader;
    std::optional<FileId> bad_file;
    std::vector<std::byte> message;
    for (auto batch = batches.begin(); batch != batches.end(); ++batch, bar.advance()) {
        if (batch->file == bad_file)
            continue;
        if (!reader)
            reader = std::make_unique<DwarfReader>(device, code, std::span(batch, batches.end()), cancel_fd);
        switch (reader->receive(message)) {
        case DwarfReader::Outcome::answered:
            if (!writer.use([&](Writer& to) { write_names(*batch, message, to); }))
                return;
            break;
        case DwarfReader::Outcome::died:
            reader.reset();
            bad_file = batch->file;
            warn(fmt::format("cannot read the debug information of {}; it gets no source lines",
                             escape(code.files[batch->file].file.path)));
            break;
        case DwarfReader::Outcome::cancelled:
            return warn("some source lines are left out; 'cctrace symbolize' adds them");
        }
    }
}

} // namespace cctrace
