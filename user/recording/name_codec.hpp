// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/codec.hpp"

namespace cctrace {

// Names as bytes, for passing them between two processes of this program.

inline std::string encode_names(std::span<const CodeName> names)
{
    format::Encoder out;
    std::ranges::for_each(names, std::ref(out));
    return {reinterpret_cast<const char*>(out.bytes().data()), out.size()};
}

/// Throws Error if the bytes are not names.
inline std::vector<CodeName> decode_names(std::string_view bytes)
{
    std::vector<CodeName> names;
    for (format::Decoder in(std::as_bytes(std::span(bytes))); in.left() != 0;)
        in(names.emplace_back());
    return names;
}

} // namespace cctrace
