// SPDX-License-Identifier: GPL-2.0-only
#include "events/function_exits.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "binary/fde_table.hpp"
#include "symbols/elf_identity.hpp"
#include "symbols/plt.hpp"
#include "unwind/table_compiler.hpp"

namespace cctrace {
namespace {

constexpr std::uint64_t longest_function = 1 << 20;
constexpr std::size_t most_functions = 256;

bool may_throw_or_move_stacks(const ElfFile& file)
{
    const std::string_view names = ElfSymbolList::dynamic(file).names;
    return file.section(".gcc_except_table") != nullptr || GoTable(file).size() != 0 ||
           names.find("libstdc++") != names.npos || names.find("libc++") != names.npos;
}

/// C++, but for `operator delete`, and the calls that throw.
bool may_throw(std::string_view function)
{
    return (function.starts_with("_Z") && !function.starts_with("_Zd")) ||
           function.starts_with("__cxa_") || function.starts_with("_Unwind_");
}

class Finder {
public:
    Finder(const ElfFile& file, const Architecture& arch)
        : file_(file), arch_(arch), identity_(ElfIdentity::of(file)),
          functions_(FdeTable::from_eh_frame(file)), plt_(file), rules_(duplicate(file.fd()))
    {
    }

    FunctionExits find(std::uint64_t offset) &&
    {
        for (pending_ = {identity_.address_of(offset).value_or(0)}; !pending_.empty();) {
            const Range function = bounds_of(pending_.extract(pending_.begin()).value());
            if (!visited_.insert(function.start).second)
                continue;
            if (visited_.size() > most_functions || function.size() > longest_function)
                throw BadData{"it leads on to too much code"};
            for (const Departure& one : arch_.departures(file_.copy(function), function.start))
                follow(one);
        }
        return std::move(exits_);
    }

private:
    Range bounds_of(std::uint64_t address)
    {
        if (const auto function = functions_.function_at(address))
            return *function;
        return {address,
                address + arch_.function_length(file_.copy_some(address, longest_function))};
    }

    [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const
    {
        if (const auto offset = identity_.offset_of(address))
            return *offset;
        throw BadData{"it jumps out of its file's code"};
    }

    void follow(const Departure& one)
    {
        if (one.returns) {
            exits_.returns.insert(offset_of(one.address));
        } else if (one.target != 0 && !plt_.holds(one.target)) {
            pending_.insert(one.target);
        } else if (rules_.has_no_frame(offset_of(one.address))) {
            const auto stub = one.target != 0 ? plt_.stub_at(one.target) : std::nullopt;
            const bool risky = stub ? may_throw(stub->target) : may_throw_or_move_stacks(file_);
            (risky ? exits_.unfollowed : exits_.tail_calls).insert(offset_of(one.address));
        }
    }

    const ElfFile& file_;
    const Architecture& arch_;
    ElfIdentity identity_;
    FdeTable functions_;
    Plt plt_;
    TableCompiler rules_;
    std::set<std::uint64_t> pending_;
    std::set<std::uint64_t> visited_;
    FunctionExits exits_;
};

} // namespace

FunctionExits find_exits(const std::string& path, std::uint64_t offset)
{
    const auto file = ElfFile::open(open_regular(path));
    const Architecture* arch = file ? architecture_of(*file) : nullptr;
    try {
        if (arch == nullptr)
            throw BadData{"it is no program for this machine"};
        return Finder(*file, *arch).find(offset);
    } catch (const BadData& bad) {
        throw Error(
            "cannot tell where the function at {:#x} in '{}' returns ({}); pair two probes, "
            "as in --slow BEGIN..END",
            offset, escape(path), bad.why);
    }
}

} // namespace cctrace
