// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/recording.hpp"

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cctrace {

/// Where an integer lies in a tracepoint's raw record.
struct NumberField {
    std::size_t offset = 0;
    std::size_t size = 0;
    bool is_signed = false;

    /// 0 if the record is too short. An unsigned value past the range comes out negative.
    [[nodiscard]] std::int64_t read(std::span<const std::byte> record) const;
};

/// The kernel functions at which a recording has frames, for fields that hold code addresses.
class KernelAddresses {
public:
    struct Function {
        std::string name;
        std::uint64_t start = 0;
    };

    explicit KernelAddresses(const Recording& recording);

    /// Knows only the addresses of frames and of their functions, and never picks a neighbour.
    [[nodiscard]] const Function* find(std::uint64_t address) const;

private:
    std::map<std::uint64_t, Function> functions_;
};

/// Decodes Sample::fields for one event. An event without a format has no fields.
/// Not for several threads at once, even with a decoder each: libtraceevent has global state.
class FieldDecoder {
public:
    /// `addresses`, if given, must outlive it.
    explicit FieldDecoder(const Event& event, const KernelAddresses* addresses = nullptr);
    FieldDecoder(FieldDecoder&&) noexcept;
    ~FieldDecoder();

    /// The fields as the kernel would print them, escaped.
    [[nodiscard]] std::string text(std::span<const std::byte> record) const;

    [[nodiscard]] std::optional<NumberField> number(std::string_view name) const;
    /// The names that number() knows, without those that all events have.
    [[nodiscard]] std::vector<std::string> number_names() const;

private:
    struct Parser;
    std::unique_ptr<Parser> parser_;
};

} // namespace cctrace
