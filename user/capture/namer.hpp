// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "capture/device.hpp"
#include "capture/open_files.hpp"
#include "capture/seen_code.hpp"
#include "capture/shared_writer.hpp"
#include "recording/recording.hpp"
#include "symbols/elf_symbols.hpp"
#include "symbols/perf_map.hpp"

#include <map>
#include <vector>

namespace cctrace {

/// Writes the names of locations, and the rules where chains stopped, while a recording goes on,
/// so that a recording that is cut short has them. It reads no DWARF. For one thread at a time.
class Namer {
public:
    Namer(const Device& device, SharedWriter& writer) : device_(device), writer_(writer) {}

    void name(const SeenCode& code);

    /// Reads what runtimes have added to their perf maps. Until the `last` time, it leaves out
    /// the maps that have been closed for lack of use.
    void refresh_perf_maps(bool last);

    /// The frames where a perf map has since put other code, and that no earlier call returned.
    std::vector<std::uint64_t> take_retired() { return std::exchange(retired_, {}); }

    /// Everything that name() was given, with what has been learnt of the files.
    [[nodiscard]] const SeenCode& code() const { return code_; }

private:
    struct JitLocation {
        LocationId id;
        std::string symbol;
    };

    void name_in(FileId file, const std::vector<LocationId>& locations);
    void name_kernel(LocationId id);
    void name_elf(FileId file, const std::vector<LocationId>& locations);
    void name_jit(FileId file, bool has_new_locations);
    void note_rules(FileId file, const std::vector<LocationId>& locations);
    void write_names();

    const Device& device_;
    SharedWriter& writer_;
    SeenCode code_;
    OpenFiles<ElfSymbols> symbols_;
    OpenFiles<PerfMap> perf_maps_;
    std::map<FileId, std::vector<JitLocation>> jit_locations_;
    std::vector<NamedLocation> names_; ///< not yet written
    std::vector<std::uint64_t> retired_;
};

} // namespace cctrace
