// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/elf_symbols.hpp"

#include "base/demangle.hpp"
#include "binary/embedded_images.hpp"
#include "symbols/debug_files.hpp"
#include "symbols/function_names.hpp"
#include "symbols/source_lines.hpp"

#include <algorithm>
#include <new>

namespace cctrace {
namespace {

bool is_from_folding_linker(const ElfFile& file)
{
    const std::string_view comment = bytes_of(file.data(file.section(".comment")));
    return file.section(".note.gnu.gold-version") != nullptr ||
           comment.find("LLD ") != comment.npos || comment.find("mold ") != comment.npos;
}

} // namespace

/// The files, and the tables that have been read from them so far.
class ElfSymbols::Sources {
public:
    Sources(std::unique_ptr<ElfFile> binary, ElfIdentity identity, std::string path,
            DebugSearch search)
        : identity_(std::move(identity)), path_(std::move(path)), search_(std::move(search)),
          binary_(std::move(binary))
    {
    }

    /// Makes it look for code outside the binary's segments in images that the file embeds.
    void look_inside(UniqueFd file)
    {
        container_ = binary_ ? UniqueFd() : std::move(file);
        embedded_.emplace(binary_ ? binary_->fd() : container_.get(), [this](UniqueFd image) {
            return std::make_unique<ElfSymbols>(std::move(image), path_, search_);
        });
    }

    [[nodiscard]] const ElfIdentity& identity() const { return identity_; }

    [[nodiscard]] bool has_own_dwarf() const { return binary_ && binary_->has_dwarf(); }

    std::vector<CodeName> names(std::span<const Place> places, bool with_source)
    {
        std::vector<CodeName> names;
        names.reserve(places.size());
        if (!unusable_) {
            debug_in_use_ = !functions_ || (with_source && !looked_for_lines_);
            try {
                for (const Place& place : places)
                    names.push_back(name(place, with_source));
                if (binary_ && places.size() > 1)
                    binary_->drop_cache();
                // Checked afterwards, so that nothing read from a changing file gets out.
                if (!changed())
                    return names;
            } catch (const std::bad_alloc&) {
            }
            unusable_ = true;
            names.clear();
        }
        for (const Place& place : places)
            names.push_back({{}, place.offset, {}});
        return names;
    }

    FunctionNames& functions()
    {
        if (!functions_) {
            find_local_debug_file();
            functions_.emplace(binary_.get(), debug_.get());
        }
        return *functions_;
    }

private:
    [[nodiscard]] bool changed() const
    {
        // A debug file matters only while it is still being read.
        const bool debug_changed = debug_in_use_ && debug_ && debug_->changed();
        return debug_changed || (binary_ && binary_->changed());
    }

    CodeName name(const Place& place, bool with_source)
    {
        const std::uint64_t back = place.exact ? 0 : 1;
        const auto inside = identity_.address_of(place.offset - back);
        if (!inside)
            return embedded_name(place, with_source);
        CodeName name = look_up(*inside + back, place.exact, with_source);
        name.shift(place.offset - back - *inside);
        return name;
    }

    CodeName embedded_name(Place place, bool with_source)
    {
        CodeName name{{}, place.offset, {}};
        if (!embedded_)
            return name;
        embedded_->for_each_in({place.offset, place.offset + 1}, [&](ElfSymbols& image, auto base) {
            name = image.names({{{place.offset - base, place.exact}}}, with_source)[0];
            name.shift(base);
        });
        return name;
    }

    /// Aliases, and a constructor's two symbols, have one definition between them.
    std::optional<Callee> folded_callee(std::uint64_t return_address, SourceLines& source)
    {
        if (!may_be_folded_)
            return std::nullopt;
        const auto twins = functions().called_before(return_address);
        const std::string called = twins.size() > 1 ? source.callee_before(return_address) : "";
        const auto is_other = [&](const Symbol& twin) {
            return demangle(twin.name()) != demangle(called) && source.defines(twin.name());
        };
        if (called.empty() || std::ranges::count(twins, called, &Symbol::name) == 0 ||
            std::ranges::none_of(twins, is_other) || !source.defines(called))
            return std::nullopt;
        return Callee{called, twins[0].start};
    }

    CodeName look_up(std::uint64_t address, bool exact, bool with_source)
    {
        SourceLines* source = with_source ? lines() : nullptr;
        CodeName name = functions().name(address, exact);
        if (source == nullptr || name.symbol.ends_with("@plt"))
            return name;

        // What is "returned" to at its very start is a trampoline, with no call before it.
        const bool no_call = exact || (!name.symbol.empty() && name.start == address);
        CodeName described = source->describe(no_call ? address : address - 1);
        if (name.symbol.empty() && !described.symbol.empty())
            return described;
        name.source = std::move(described.source);
        if (!name.source.empty())
            name.source.back().function = name.symbol;
        if (!no_call)
            name.callee = folded_callee(address, *source);
        return name;
    }

    void find_local_debug_file()
    {
        if (!std::exchange(looked_for_debug_file_, true) && !has_own_dwarf())
            debug_ = open_debug_file(identity_, path_, search_);
    }

    [[nodiscard]] const ElfFile* file_with_dwarf() const
    {
        if (debug_ && debug_->has_dwarf())
            return debug_.get();
        return binary_ && binary_->has_dwarf() ? binary_.get() : nullptr;
    }

    SourceLines* lines()
    {
        if (!std::exchange(looked_for_lines_, true)) {
            find_local_debug_file();
            if (file_with_dwarf() == nullptr) {
                if (auto downloaded = download_debug_file(identity_.build_id, search_)) {
                    functions_.reset();
                    debug_ = std::move(downloaded);
                }
            }
            if (const ElfFile* file = file_with_dwarf()) {
                lines_.emplace(*file, open_shared_dwarf(*file, search_));
                may_be_folded_ = is_from_folding_linker(*file);
            }
        }
        return lines_ ? &*lines_ : nullptr;
    }

    ElfIdentity identity_;
    std::string path_;
    DebugSearch search_;
    std::unique_ptr<ElfFile> binary_;
    std::unique_ptr<ElfFile> debug_;
    std::optional<FunctionNames> functions_;
    std::optional<SourceLines> lines_;
    UniqueFd container_; ///< a file that is not ELF itself
    std::optional<EmbeddedImages<ElfSymbols>> embedded_;
    bool may_be_folded_ = false;
    bool looked_for_debug_file_ = false;
    bool looked_for_lines_ = false;
    bool debug_in_use_ = false;
    bool unusable_ = false;
};

ElfSymbols::ElfSymbols(UniqueFd file, std::string path, DebugSearch search)
{
    auto binary = ElfFile::open(duplicate(file.get()));
    ElfIdentity identity = binary ? ElfIdentity::of(*binary) : ElfIdentity{};
    sources_ = std::make_unique<Sources>(std::move(binary), std::move(identity), std::move(path),
                                         std::move(search));
    sources_->look_inside(std::move(file));
}

ElfSymbols::ElfSymbols(std::string path, std::string build_id, std::string_view layout,
                       DebugSearch search)
{
    ElfIdentity identity = ElfIdentity::parse(std::move(build_id), layout);
    auto binary = open_binary(identity, path, search);
    sources_ = std::make_unique<Sources>(std::move(binary), std::move(identity), std::move(path),
                                         std::move(search));
}

ElfSymbols::ElfSymbols(ElfSymbols&&) noexcept = default;
ElfSymbols& ElfSymbols::operator=(ElfSymbols&&) noexcept = default;
ElfSymbols::~ElfSymbols() = default;

const ElfIdentity& ElfSymbols::identity() const
{
    return sources_->identity();
}

bool ElfSymbols::has_own_dwarf() const
{
    return sources_->has_own_dwarf();
}

std::vector<CodeName> ElfSymbols::names(std::span<const Place> places, bool with_source)
{
    return sources_->names(places, with_source);
}

std::vector<ElfSymbols::Function> ElfSymbols::functions_named(std::string_view name)
{
    std::vector<const Symbol*> matches;
    const auto search = [&](const auto& is_match) {
        for (const Symbol& symbol : sources_->functions().symbols()) {
            if (is_match(symbol.name()))
                matches.push_back(&symbol);
        }
    };
    search([&](std::string_view symbol) { return symbol == name; });
    if (matches.empty()) {
        search([&](std::string_view symbol) {
            const bool is_cold_part = symbol.find(".cold") != symbol.npos;
            return !is_cold_part &&
                   (demangle_name_only(symbol) == name || demangle(symbol) == name);
        });
    }
    if (!std::ranges::all_of(matches, &Symbol::is_old_version))
        std::erase_if(matches, [](const Symbol* symbol) { return symbol->is_old_version(); });

    std::vector<Function> functions;
    for (const Symbol* symbol : matches) {
        const auto offset = sources_->identity().offset_of(symbol->start);
        if (offset && (functions.empty() || functions.back().offset != *offset))
            functions.push_back({std::string(symbol->name()), *offset, symbol->indirect});
    }
    return functions;
}

} // namespace cctrace
