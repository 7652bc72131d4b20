// SPDX-License-Identifier: GPL-2.0-only
// The input damages an interpreter's heap and its description. The reading must stay in bounds, and
// give only anchors and frames that it has announced, whose lines are then looked up.
#include "tests/unwind/fake_python.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <span>

using cctrace::test::FakePython;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    FuzzedDataProvider input(data, size);
    FakePython python;
    for (std::uint32_t line = 1; line < 4; ++line) {
        python.enter_loop();
        python.call(python.code("f", line));
        python.call(python.code("g", line));
    }
    python.reader.most_words = input.ConsumeIntegralInRange(1, 16);
    python.reader.cuts = input.ConsumeBool();
    for (auto changes = input.ConsumeIntegralInRange(0, 4); changes > 0; --changes)
        python.runtime
            .reserved[input.ConsumeIntegralInRange<std::size_t>(0, sizeof(cctrace_python) - 1)] =
            input.ConsumeIntegral<std::uint8_t>();
    if (!cct_runtime_valid(&python.runtime))
        return 0;
    while (input.remaining_bytes() != 0) {
        auto& word = python.words[input.ConsumeIntegral<std::uint8_t>() % python.words.size()];
        word = input.ConsumeBool() ? FakePython::heap + 8 * input.ConsumeIntegral<std::uint8_t>()
                                   : input.ConsumeIntegral<std::uint64_t>();
    }
    python.words.resize(8192, 0xe8f07f41'80d85f01);

    const cct_interpreted& result = python.read();
    if (result.nr_words > python.reader.most_words ||
        (result.nr_words != 0 && cct_is_interpreted(result.words[0])))
        std::abort();
    for (const std::uint64_t word : std::span(result.words, result.nr_words)) {
        if (cct_is_interpreted(word) ? python.reader.name_of(word).empty()
                                     : !cct_is_user_address(word))
            std::abort();
    }
    return 0;
}
