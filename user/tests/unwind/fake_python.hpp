// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "host_reader.hpp"

#include <cstring>

namespace cctrace::test {

/// A made-up heap with one interpreter and one thread, laid out in the style of Python 3.13.
class FakePython {
public:
    static constexpr std::uint64_t heap = 0x10000;
    static constexpr std::uint64_t thread_id = 77'000;

    FakePython()
    {
        runtime.kind = CCTRACE_RUNTIME_PYTHON;
        runtime.loop_size = 1;
        cctrace_python& at = runtime.python;
        at.style = CCTRACE_PYTHON_ENTRIES;
        at.interpreters = heap;
        at.entry_mark = 3;
        at.threads = at.thread_id = at.code = at.type = 8;
        at.running = at.instruction = at.length = 16;
        at.mark = at.name = at.string_hash = 24;
        at.file = at.string_state = at.basic_size = at.bytes_text = 32;
        at.lines = at.ascii_text = at.other_text = 40;
        at.first_line = 48;
        at.bytecode = 56;

        add({0});
        thread = add({0, thread_id, 0});
        word(heap) = add({0, thread});
        code_type_ = add({0, 0, 0, 0, at.bytecode});
    }

    /// A function of one unit, with a name of up to 8 letters.
    std::uint64_t code(std::string_view name, std::uint32_t line)
    {
        std::uint64_t text = 0;
        std::memcpy(&text, name.data(), name.size());
        const std::uint64_t string = add({0, 0, name.size(), ~0ULL, 0x64, text});
        return add({0, code_type_, 1, string, string, add({0, 0, 1, 0, 0x80}), line});
    }

    /// Both return the new innermost frame.
    std::uint64_t call(std::uint64_t code)
    {
        return push({innermost(), code, code + runtime.python.bytecode, 0});
    }
    std::uint64_t enter_loop() { return push({innermost(), 0, 0, runtime.python.entry_mark}); }

    std::uint64_t add(std::initializer_list<std::uint64_t> object)
    {
        words.insert(words.end(), object);
        return heap + 8 * (words.size() - object.size());
    }
    std::uint64_t& word(std::uint64_t address) { return words.at((address - heap) / 8); }

    const cct_interpreted& read()
    {
        cct_stack window{heap, 8 * words.size(), reinterpret_cast<unsigned long>(words.data()),
                         nullptr};
        return reader.read(runtime, 0, window, thread_id);
    }

    cctrace_runtime runtime{};
    std::vector<std::uint64_t> words;
    std::uint64_t thread = 0;
    HostReader reader;

private:
    std::uint64_t& innermost() { return word(thread + runtime.python.running); }
    std::uint64_t push(std::initializer_list<std::uint64_t> frame)
    {
        const std::uint64_t address = add(frame);
        return innermost() = address;
    }

    std::uint64_t code_type_ = 0;
};

} // namespace cctrace::test
