// SPDX-License-Identifier: GPL-2.0-only
#include "profile/names.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>

namespace cctrace {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool in_identifier(char letter)
{
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// The length of the "operator<<" or "operator()" at a position, whose brackets open nothing.
std::size_t operator_length(std::string_view name, std::size_t at)
{
    constexpr std::string_view keyword = "operator";
    if (!name.substr(at).starts_with(keyword) || (at > 0 && in_identifier(name[at - 1])))
        return 0;
    const std::string_view rest = name.substr(at + keyword.size());
    if (rest.starts_with("()"))
        return keyword.size() + 2;
    std::size_t length = std::min(rest.find_first_not_of("<>=+-*/%&|^!~,"), rest.size());
    // Only "<<" and "<=>" go on with '<' or start with it; any other '<' opens a template.
    if (!rest.starts_with('<'))
        length = std::min(length, rest.find('<'));
    return keyword.size() + length + (rest.substr(length).starts_with(' ') ? 1 : 0);
}

/// The position of the bracket that closes the one at `open`, or npos.
std::size_t closing_bracket(std::string_view name, std::size_t open)
{
    const char opener = name[open];
    const char closer = opener == '<' ? '>' : ')';
    std::size_t depth = 0;
    for (std::size_t i = open; i < name.size(); ++i) {
        if (const std::size_t length = operator_length(name, i); length > 0)
            i += length - 1;
        else if (name[i] == opener)
            ++depth;
        else if (name[i] == closer && !name.substr(0, i + 1).ends_with("->") && --depth == 0)
            return i;
    }
    return npos;
}

/// Drops what is inside argument lists, and with `marks` false the brackets too.
std::string strip(std::string_view name, bool marks)
{
    std::string out;
    std::size_t own_name = 0; // where the text after a return type would begin
    bool takes_arguments = false;
    for (std::size_t i = 0; i < name.size(); ++i) {
        const char letter = name[i];
        if (const std::size_t length = operator_length(name, i); length > 0) {
            out += name.substr(i, length);
            i += length - 1;
            takes_arguments = true;
        } else if (letter != '<' && letter != '(') {
            out += letter;
            takes_arguments = in_identifier(letter) || letter == ']';
            if (letter == ' ' && own_name != npos)
                own_name = out.size();
        } else if (const std::size_t close = closing_bracket(name, i); close == npos) {
            return std::string(name);
        } else if (!takes_arguments) {
            // "(anonymous namespace)", Rust's "<T as Trait>" and Go's "(*T)" are names.
            out += name.substr(i, close + 1 - i);
            i = close;
        } else {
            // Only a template's name comes with a return type.
            if (letter == '(' && name[i - 1] == '>' && own_name != npos)
                out.erase(0, own_name);
            if (letter == '(')
                own_name = npos;
            if (marks)
                out.append(1, letter).append(close > i + 1 ? "…" : "").append(1, name[close]);
            i = close;
        }
    }
    return out;
}

} // namespace

std::string shorten(std::string_view function)
{
    return strip(function, true);
}

std::string bare_name(std::string_view function)
{
    std::string bare = strip(function, false);
    for (const std::string_view tail : {" const", " &", " [clone ", "[abi:", ".cold", ".constprop.",
                                        ".isra.", ".lto_priv.", ".llvm.", ".part."})
        bare.erase(std::min(bare.find(tail), bare.size()));
    return bare;
}

bool matches_function(const std::string& pattern, const std::string& function)
{
    if (matches_glob(pattern, function))
        return true;
    if (function.find_first_of("<(:.") == npos)
        return false;
    if (pattern == shorten(function))
        return true;
    const std::string bare = bare_name(function);
    return matches_glob(pattern, bare) || matches_glob("*::" + pattern, bare);
}

std::string thread_name(const Thread& thread)
{
    return fmt::format("{} {}/{}", escape(thread.comm), thread.pid, thread.tid);
}

std::vector<ThreadId> last_names(std::span<const Thread> threads)
{
    std::map<std::pair<std::uint32_t, std::uint32_t>, ThreadId> last;
    std::vector<ThreadId> ids(threads.size());
    for (auto id = static_cast<ThreadId>(threads.size()); id-- != 0;) {
        const Thread& thread = threads[id];
        ids[id] =
            thread.tid == 0 ? id : last.try_emplace({thread.pid, thread.tid}, id).first->second;
    }
    return ids;
}

bool is_c_library(std::string_view path)
{
    const std::string_view name = base_name(path);
    return name.starts_with("libc.so") || name.starts_with("libc-2.") ||
           name.starts_with("libpthread") || name.starts_with("ld-musl-");
}

} // namespace cctrace
