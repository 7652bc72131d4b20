// SPDX-License-Identifier: GPL-2.0-only
// The input is two counts, a filter's tests, its text, and an event. A valid filter must stay
// inside all three.
#include "binary/bytes.hpp"
#include "filter/filter.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    cctrace::survives([&] {
        cctrace::ByteCursor input(cctrace::ByteView{data, size});
        std::vector<cctrace_test> tests(input.read<std::uint8_t>());
        const std::size_t text_size = input.read<std::uint8_t>();
        for (cctrace_test& test : tests)
            test = input.read<cctrace_test>();
        const auto bytes = input.take(text_size);
        const std::vector<char> text(bytes.begin(), bytes.end());

        const cct_filter filter{tests.data(), text.data(), static_cast<__u32>(tests.size()),
                                static_cast<__u32>(text.size())};
        const cctrace_thread thread{1, 2, "name"};
        const cct_facts facts{&thread, input.rest().data(), static_cast<__u32>(input.rest().size()),
                              0, 1};
        if (cct_filter_valid(&filter))
            cct_filter_accepts(&filter, &facts);
    });
    return 0;
}
