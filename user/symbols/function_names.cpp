// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/function_names.hpp"

#include "arch/architecture.hpp"
#include "binary/start_up.hpp"
#include "symbols/debug_files.hpp"

#include <algorithm>

namespace cctrace {
namespace {

CodeName name_of(const Symbol& symbol)
{
    return {std::string(symbol.name()), symbol.start, {}};
}

/// Where a function leads, if it is no more than a jump.
std::optional<std::uint64_t> jump_target(const ElfFile& binary, const Range& function)
{
    constexpr std::size_t longest = 16;
    const Architecture* arch = architecture_of(binary);
    if (arch == nullptr || function.size() > longest)
        return std::nullopt;
    return arch->jump_target(binary.read(function.start, function.size()), function.end);
}

} // namespace

FunctionNames::FunctionNames(const ElfFile* binary, const ElfFile* debug)
    : binary_(binary), table_(collect_symbols(debug))
{
    if (binary != nullptr)
        plt_.emplace(*binary);
}

std::vector<Symbol> FunctionNames::collect_symbols(const ElfFile* debug)
{
    std::vector<Symbol> symbols;
    const auto add_full_table = [&](const ElfFile* file) {
        if (file != nullptr)
            add_elf_symbols(*file, ElfSymbolList::full(*file), symbols);
        has_local_symbols_ = !symbols.empty();
        return has_local_symbols_;
    };
    if (add_full_table(debug) || binary_ == nullptr)
        return symbols;

    if (!add_full_table(binary_)) {
        mini_debug_info_ = open_mini_debug_info(*binary_);
        add_full_table(mini_debug_info_.get());
        add_go_symbols(*binary_, symbols);
    }
    // A table that was stripped in part may lack these, and .gnu_debugdata does by design.
    add_elf_symbols(*binary_, ElfSymbolList::dynamic(*binary_), symbols);
    if (is_vdso(*binary_))
        add_vdso_bodies(symbols);
    return symbols;
}

/// Some of the vDSO's entry points only jump to their body, whose symbol was stripped.
void FunctionNames::add_vdso_bodies(std::vector<Symbol>& symbols)
{
    const SymbolTable exported(symbols);
    for (const Symbol& entry : exported.symbols()) {
        const auto target = jump_target(*binary_, entry);
        const auto body = target ? bounds_of(*target) : std::nullopt;
        if (body && body->start == *target && exported.covering(*target) == nullptr)
            static_cast<Range&>(symbols.emplace_back(entry)) = *body;
    }
}

std::optional<Range> FunctionNames::bounds_of(std::uint64_t address)
{
    if (binary_ == nullptr)
        return std::nullopt;
    if (!eh_frame_)
        eh_frame_ = FdeTable::from_eh_frame(*binary_);
    return eh_frame_->function_at(address);
}

std::optional<CodeName> FunctionNames::stub_name(std::uint64_t address)
{
    auto stub = plt_->stub_at(address);
    if (!stub)
        return std::nullopt;
    const Symbol* resolver = stub->resolver != 0 ? table_.covering(stub->resolver) : nullptr;
    if (resolver != nullptr && resolver->start == stub->resolver)
        stub->target = resolver->name();
    return CodeName{
        stub->target.empty() ? "" : std::string(stub->target) + "@plt", stub->start, {}};
}

/// A label has no size, so it reaches only as far as there is no sign of another function.
const Symbol* FunctionNames::label_for(std::uint64_t address, const std::optional<Range>& bounds)
{
    const Symbol* label = table_.label_before(address);
    if (label == nullptr || label->start == address)
        return label;
    if (bounds)
        return bounds->contains(label->start) ? label : nullptr;
    if (!has_local_symbols_ || bounds_of(label->start))
        return nullptr;
    return address - label->start < length_of(*label) ? label : nullptr;
}

std::uint64_t FunctionNames::length_of(const Symbol& label)
{
    constexpr std::uint32_t longest = 256 << 10;
    const Architecture* arch = binary_ != nullptr ? architecture_of(*binary_) : nullptr;
    // Without the code there is no telling.
    const auto [entry, is_new] = label_lengths_.try_emplace(label.start, 0);
    if (is_new && arch != nullptr) {
        survives([&] {
            entry->second = arch->function_length(
                binary_->copy_some(label.start, std::min(label.room, longest)));
        });
    }
    return entry->second;
}

std::span<const Symbol> FunctionNames::called_before(std::uint64_t address) const
{
    const Architecture* arch = binary_ != nullptr ? architecture_of(*binary_) : nullptr;
    std::uint64_t target = 0;
    if (arch != nullptr)
        survives([&] { target = arch->call_before(*binary_, address).value_or(0); });
    return table_.starting_at(target);
}

CodeName FunctionNames::name(std::uint64_t address, bool exact)
{
    const std::uint64_t inside = exact ? address : address - 1;
    if (const Symbol* symbol = table_.covering(inside); symbol && !(plt_ && plt_->holds(inside)))
        return name_of(*symbol);
    if (plt_ && (plt_->holds(inside) || (exact && binary_->sections().empty()))) {
        if (auto name = stub_name(inside))
            return *std::move(name);
    }

    const auto bounds = bounds_of(inside);
    if (const Symbol* label = label_for(inside, bounds))
        return name_of(*label);

    // A signal handler, or a context's function, returns to the start of a trampoline that never
    // called it. Before that lies only padding.
    if (!exact &&
        (bounds ? bounds->start == inside && bounds->contains(address) : has_local_symbols_)) {
        const Symbol* next = table_.covering(address);
        next = next != nullptr ? next : table_.label_before(address);
        if (next != nullptr && next->start == address)
            return name_of(*next);
    }
    return {{}, bounds ? bounds->start : address, {}};
}

} // namespace cctrace
