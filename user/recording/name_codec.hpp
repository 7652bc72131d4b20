// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "recording/format/codec.hpp"

namespace cctrace {

// Names as bytes, for passing them between two processes of this program.

inline std::string encode_names(std::span<const CodeName> names)
{
    format::Encoder out;
    for (const CodeName& name : names) {
        const Callee callee = name.callee.value_or(Callee{});
        out(name, callee.symbol, callee.start);
    }
    return {reinterpret_cast<const char*>(out.bytes().data()), out.size()};
}

/// Throws Error if the bytes are not names.
inline std::vector<CodeName> decode_names(std::string_view bytes)
{
    std::vector<CodeName> names;
    for (format::Decoder in(std::as_bytes(std::span(bytes))); in.left() != 0;) {
        Callee callee;
        in(names.emplace_back(), callee.symbol, callee.start);
        if (!callee.symbol.empty())
            names.back().callee = std::move(callee);
    }
    return names;
}

} // namespace cctrace
