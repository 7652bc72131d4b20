// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/codec.hpp"

namespace cctrace {

// Names as bytes, for passing them between two processes of this program.

inline std::vector<std::byte> encode_names(std::span<const CodeName> names)
{
    format::Encoder out;
    std::ranges::for_each(names, std::ref(out));
    return {out.bytes().begin(), out.bytes().end()};
}

/// Throws Error if the bytes are not names.
inline std::vector<CodeName> decode_names(std::span<const std::byte> bytes)
{
    std::vector<CodeName> names;
    for (format::Decoder in(bytes); in.left() != 0;)
        in(names.emplace_back());
    return names;
}

} // namespace cctrace
