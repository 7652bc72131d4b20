// SPDX-License-Identifier: GPL-2.0-only
#include "files/worker.hpp"

#include "files/jit_reader.hpp"
#include "files/open_files.hpp"
#include "files/piece_cache.hpp"
#include "files/rights.hpp"
#include "recording/name_codec.hpp"
#include "runtimes/interpreter.hpp"
#include "symbols/debug_files.hpp"
#include "symbols/elf_symbols.hpp"
#include "symbols/kernel_lines.hpp"
#include "unwind/table_compiler.hpp"

#include <malloc.h>
#include <sys/auxv.h>
#include <sys/mman.h>

namespace cctrace {
namespace {

using jobs::Answer;
using jobs::Job;

/// This process's vDSO, as a file. Its section headers come last.
UniqueFd copy_of_vdso()
{
    const auto* image = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    if (image == nullptr)
        return {};
    const std::size_t size = image->e_shoff + std::size_t{image->e_shnum} * image->e_shentsize;
    UniqueFd copy(::memfd_create("vdso", MFD_CLOEXEC));
    if (!copy || ::write(copy.get(), image, size) != static_cast<ssize_t>(size))
        return {};
    return copy;
}

/// What has been read of one file. Each part is made when a job first needs it.
struct Readers {
    UniqueFd image;
    FileStamp stamp;
    std::optional<TableCompiler> compiler;
    std::optional<std::string> cache_key;
    std::optional<Interpreter> interpreter;
    std::optional<ElfSymbols> symbols;
    bool symbols_may_download = false;
    std::optional<JitReader> jit;
    std::unique_ptr<KernelLines> kernel_lines;
};

std::vector<ElfSymbols::Place> places_of(const Job& job)
{
    std::vector<ElfSymbols::Place> places;
    for (int i = 0; i < job.offsets_size(); ++i)
        places.push_back({job.offsets(i), job.exact(i)});
    return places;
}

TableCompiler& compiler_for(const Job& job, Readers& file)
{
    if (!file.compiler)
        file.compiler.emplace(
            duplicate(file.image.get()),
            [fd = file.image.get(), path = job.path()] { return find_debug_file(fd, path); });
    return *file.compiler;
}

std::string cache_key_of(const Job& job, int image)
{
    const auto elf = ElfFile::open(duplicate(image));
    return PieceCache::key_of(image, elf ? ElfIdentity::of(*elf).build_id : "",
                              find_debug_file(image, job.path()).get(),
                              std::chrono::system_clock::now());
}

void read_interpreter(const Job& job, Readers& file, Answer& answer)
{
    if (!file.interpreter) {
        const auto elf = ElfFile::open(duplicate(file.image.get()));
        file.interpreter = elf ? find_interpreter(*elf, job.path()) : Interpreter();
    }
    if (const auto& runtime = file.interpreter->runtime)
        answer.set_runtime(&*runtime, sizeof *runtime);
    answer.set_note(file.interpreter->problem);
}

void read_piece(const Job& job, Readers& file, const PieceCache& cache, Answer& answer)
{
    if (!file.cache_key)
        file.cache_key = cache ? cache_key_of(job, file.image.get()) : "";
    if (auto kept = cache.find(*file.cache_key, job.piece()))
        return answer.set_piece(*std::move(kept));

    const std::vector<std::byte> piece = compiler_for(job, file).compile(job.piece());
    answer.set_piece(piece.data(), piece.size());
    answer.set_error(take_read_error());
    if (answer.error() == 0)
        cache.store(*file.cache_key, job.piece(), answer.piece());
}

void read_tables(const Job& job, Readers& file, Answer& answer)
{
    TableCompiler& compiler = compiler_for(job, file);
    if (job.kind() == Job::LIST) {
        for (const std::uint32_t index : compiler.code_pieces())
            answer.add_pieces(index);
    }
    for (const std::uint64_t offset : job.offsets()) {
        answer.add_rules(compiler.describe(offset));
        answer.add_true_rules(compiler.is_borne_out(offset));
    }
}

void read_names(const Job& job, Readers& file, Answer& answer)
{
    // Only the last pass, which the user can skip, waits for a server.
    DebugSearch search;
    search.debuginfod = job.kind() == Job::LINES;
    if (!file.symbols || (search.debuginfod && !file.symbols_may_download)) {
        file.symbols = file.image ? ElfSymbols(duplicate(file.image.get()), job.path(), search)
                                  : ElfSymbols(job.path(), job.build_id(), job.layout(), search);
        file.symbols_may_download = search.debuginfod;
    }
    for (int i = 0; job.kind() == Job::NAMES && i < job.offsets_size(); ++i)
        answer.add_false_returns(!job.exact(i) &&
                                 compiler_for(job, file).is_false_return(job.offsets(i)));
    answer.set_build_id(file.symbols->build_id());
    answer.set_layout(file.symbols->layout());
    answer.set_has_own_dwarf(file.symbols->has_own_dwarf());
    if (job.kind() != Job::OWN_LINES || answer.has_own_dwarf())
        answer.set_names(
            encode_names(file.symbols->names(places_of(job), job.kind() != Job::NAMES)));
}

void read_kernel_lines(const Job& job, Readers& file, Answer& answer)
{
    const FileKind kind = job.module() ? FileKind::kernel_module : FileKind::kernel;
    if (!file.kernel_lines)
        file.kernel_lines = std::make_unique<KernelLines>(
            File{kind, job.path(), job.build_id(), job.layout()}, DebugSearch());
    std::vector<CodeName> names;
    for (int i = 0; i < job.offsets_size(); ++i) {
        const Location location{.address = job.offsets(i), .exact = job.exact(i)};
        names.push_back(
            file.kernel_lines->with_source({job.symbols(i), job.starts(i), {}}, location.inside()));
        if (names.back().source.empty())
            names.back() = {};
    }
    answer.set_names(encode_names(names));
}

class Worker {
public:
    explicit Worker(PieceCache cache) : cache_(std::move(cache)) {}

    Answer run(const Job& job, UniqueFd place, const UniqueFd& dump)
    {
        Answer answer;
        if (job.kind() == Job::JIT_NAMES) {
            std::optional<JitReader>& jit = readers_of(job).jit;
            if (!jit)
                jit.emplace(std::move(place), job.path());
            jit->read(job, dump, answer);
            return answer;
        }
        if (job.kind() == Job::KERNEL_LINES) {
            read_kernel_lines(job, readers_of(job), answer);
            return answer;
        }
        // If a file is touched while it is read, its readers give up. The module knows whether it
        // has really changed.
        for (int attempt = 0; attempt < 3; ++attempt) {
            answer.Clear();
            if (read_image(job, place, answer))
                break;
        }
        if (answer.error() != 0)
            forget(job.file());
        return answer;
    }

    void forget(std::uint32_t file)
    {
        files_.erase(file);
        ::malloc_trim(0);
    }

private:
    Readers& readers_of(const Job& job)
    {
        return files_.get(job.file(), [] { return Readers(); });
    }

    bool read_image(const Job& job, const UniqueFd& place, Answer& answer)
    {
        Readers& file = readers_of(job);
        if (!file.image && (place || job.vdso())) {
            file.image = job.vdso() ? copy_of_vdso() : open_mapped_file(place);
            file.stamp = FileStamp::of(file.image.get());
            answer.set_error(file.image ? 0 : EACCES);
        }
        take_read_error();
        if (file.image && job.kind() <= Job::NAMES)
            read_interpreter(job, file, answer);
        if (answer.error() == 0 && job.kind() == Job::PIECE)
            read_piece(job, file, cache_, answer);
        else if (answer.error() == 0)
            (job.kind() >= Job::NAMES ? read_names : read_tables)(job, file, answer);
        // Or in a long recording each open file would come to hold megabytes of its code.
        if (file.compiler)
            file.compiler->drop_cache();
        if (const int error = take_read_error())
            answer.set_error(error);
        if (!file.image || FileStamp::of(file.image.get()) == file.stamp)
            return true;
        forget(job.file());
        answer.set_error(ESTALE);
        return false;
    }

    PieceCache cache_;
    OpenFiles<Readers> files_;
};

UniqueFd take(std::vector<UniqueFd>& fds, std::size_t index)
{
    return index < fds.size() ? std::move(fds[index]) : UniqueFd();
}

} // namespace

void serve_jobs(const std::string& cache, Channel& channel)
{
    jobs::Setup setup;
    auto message = channel.receive();
    if (!message || !setup.ParseFromString(message->bytes))
        return;
    ::setpriority(PRIO_PROCESS, 0, setup.niceness());
    Worker worker(PieceCache::open(cache, setup.uid()));
    if (!assume_rights(setup, take(message->fds, 0)))
        return;

    for (Job job; (message = channel.receive()) && job.ParseFromString(message->bytes);) {
        if (job.kind() == Job::FORGET)
            worker.forget(job.file());
        else if (job.kind() == Job::FIND)
            channel.send({}, {UniqueFd(::open(job.path().c_str(), O_PATH | O_CLOEXEC)).get()});
        else
            channel.send(
                worker.run(job, take(message->fds, 0), take(message->fds, 1)).SerializeAsString());
    }
}

} // namespace cctrace
