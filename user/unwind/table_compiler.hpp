// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/embedded_images.hpp"
#include "table/rule_map.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cctrace {

/// Turns the unwind data of one ELF file into the pieces that the module's walker reads.
///
/// A bad file is no error: its pieces are valid and say why they have no rules. The file is read,
/// never mapped, and only as far as the piece asked for needs. One thread at a time may use an
/// instance.
class TableCompiler {
public:
    /// `find_debug_file` is called at most once, and only if the file's own data leaves code
    /// uncovered. It gives the separate debug file, or no descriptor.
    explicit TableCompiler(UniqueFd file, std::function<UniqueFd()> find_debug_file = {});
    TableCompiler(TableCompiler&&) noexcept;
    TableCompiler& operator=(TableCompiler&&) noexcept;
    ~TableCompiler();

    /// The piece for the file's bytes from `piece_index << CCTRACE_PIECE_SHIFT`.
    [[nodiscard]] std::vector<std::byte> compile(std::uint32_t piece_index);

    /// The indices of the pieces that hold executable segments, in rising order.
    [[nodiscard]] std::vector<std::uint32_t> code_pieces() const;

    /// The rule for the instruction at a file offset, in words. For a frame that is a return
    /// address, ask about the offset before it. Offsets in one piece are quick one after another.
    [[nodiscard]] std::string describe(std::uint64_t offset);

    /// Whether no call ends at an offset, and no runtime is known to plant it as a return address.
    [[nodiscard]] bool is_false_return(std::uint64_t offset);
    /// Whether the instructions put the return address where the unwind data at an offset does.
    [[nodiscard]] bool is_borne_out(std::uint64_t offset);
    /// Whether it is certain that the stack at an offset is as at a function's entry.
    [[nodiscard]] bool has_no_frame(std::uint64_t offset);
    /// Frees what was read and compiled for those questions.
    void drop_cache();

private:
    class Sources;
    using Visit = std::function<void(Sources& image, std::uint64_t base)>;

    void for_each_image(Range offsets, const Visit& visit);
    RuleMap rules_of(std::uint64_t piece_index);
    const Rule& rule_at(std::uint64_t offset);

    std::unique_ptr<Sources> sources_; ///< null for a file that is not understood
    UniqueFd file_;                    ///< that one
    EmbeddedImages<Sources> embedded_;
    const Registers* registers_;
    std::optional<RuleMap> last_piece_;
};

} // namespace cctrace
