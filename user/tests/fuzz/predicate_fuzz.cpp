// SPDX-License-Identifier: GPL-2.0-only
// The input is an expression, and after a zero a format file. What compiles must be valid.
#include "fields/predicate.hpp"

#include <tuple>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    const std::string input(data, data + size);
    const std::string expression = input.substr(0, input.find('\0'));
    const std::string format = "\tfield:int n;\toffset:0;\tsize:4;\tsigned:1;\n"
                               "\tfield:__data_loc char[] s;\toffset:4;\tsize:4;\tsigned:0;\n" +
                               input.substr(expression.size());
    try {
        const auto predicate =
            cctrace::compile_predicate({expression}, cctrace::fields_of(format), "event");
        const cct_filter filter = predicate.view();
        if (!cct_filter_valid(&filter))
            __builtin_trap();
        const cctrace_thread thread{1, 2, "name"};
        std::ignore = predicate.accepts({&thread, data, static_cast<__u32>(size), 0, 1});
    } catch (const cctrace::Error&) {
        return 0;
    }
    return 0;
}
