// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "naming/name_source.hpp"

namespace cctrace {

/// For generated code, from its runtime's jitdump file or perf map.
class JitNames final : public NameSource {
public:
    explicit JitNames(Naming& naming) : naming_(naming) {}

    void name(FileId file, std::span<const LocationId> locations) override;
    void refresh(Occasion occasion) override;
    void leave(FileId file) override;
    void forget(FileId file, LocationId location) override;

private:
    struct Known {
        std::string symbol;
        Nanoseconds renamed = 0; ///< when last
    };
    struct Process {
        std::map<LocationId, Known> locations;
        std::uint64_t map_size = 0;
        bool is_being_asked = false;
    };

    void look_for_news(FileId file);
    void look_up_all(FileId file);
    void look_up(FileId file, std::span<const LocationId> locations);
    void take_note(FileId file, const jobs::Answer& answer);
    void take_names(Process& process, Naming::Names names, Findings& found) const;
    static void take_later_names(Process& process, const jobs::Answer& answer,
                                 const Naming::Names& first_names, Findings& found);

    Naming& naming_;
    std::map<FileId, Process> processes_;
};

} // namespace cctrace
