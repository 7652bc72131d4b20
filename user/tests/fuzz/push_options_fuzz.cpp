// SPDX-License-Identifier: GPL-2.0-only
// The input is the argument of --push or --label, and a file of credentials. What is taken must not
// be able to end a line of an HTTP header.
#include "base/error.hpp"
#include "push/labels.hpp"
#include "push/server.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    using namespace cctrace;

    const std::string text(data, size);
    const auto check = [](const auto& parse) {
        try {
            if (parse().find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
                std::abort();
        } catch (const Error&) {
        }
    };
    check([&] { return Endpoint::push_url(text); });
    check([&] { return Endpoint::parse_credentials(text, "input"); });
    check([&] { return parse_labels({text}).begin()->second; });
    check([&] { return labels_of(Process{text, text}).at("process"); });
    return 0;
}
