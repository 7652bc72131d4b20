// SPDX-License-Identifier: GPL-2.0-only
#include "base/demangle.hpp"

// Otherwise libiberty declares a basename() that conflicts with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <array>
#include <csetjmp>
#include <cstring>

namespace cctrace {
namespace {

/// The demanglers keep their tables on the stack, in proportion to the name.
constexpr std::size_t longest_symbol = 4096;

/// Back references let a short name expand exponentially, so the output has a limit too.
struct Output {
    std::array<char, 32768> text;
    std::size_t size;
    std::jmp_buf overflow;
};

void append(const char* text, std::size_t size, void* opaque)
{
    auto& output = *static_cast<Output*>(opaque);
    // The callback has no other way to stop the demangler, which is C and owns no heap memory.
    if (size > output.text.size() - output.size)
        std::longjmp(output.overflow, 1);
    std::memcpy(output.text.data() + output.size, text, size);
    output.size += size;
}

bool expand(const char* mangled, int options, Output& output)
{
    if (setjmp(output.overflow) != 0)
        return false;
    // Rust goes first, because its older mangling is also valid C++.
    output.size = 0;
    if (rust_demangle_callback(mangled, options, append, &output) != 0)
        return true;
    output.size = 0;
    return cplus_demangle_v3_callback(mangled, options | DMGL_NO_RECURSE_LIMIT, append, &output) !=
           0;
}

std::string demangle_with(std::string_view symbol, int options)
{
    const std::string_view mangled = symbol.substr(0, symbol.find('@'));
    const bool is_mangled = mangled.starts_with("_Z") || mangled.starts_with("_R");
    if (!is_mangled || mangled.size() > longest_symbol || mangled.find('\0') != mangled.npos)
        return std::string(symbol);

    Output output;
    if (!expand(std::string(mangled).c_str(), options, output) || output.size == 0)
        return std::string(symbol);
    return std::string(output.text.data(), output.size).append(symbol.substr(mangled.size()));
}

} // namespace

std::string demangle(std::string_view symbol)
{
    return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI);
}

std::string demangle_name_only(std::string_view symbol)
{
    return demangle_with(symbol, DMGL_ANSI);
}

} // namespace cctrace
