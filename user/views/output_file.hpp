// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace cctrace {

/// Where a reading command's result goes: a file that it creates or empties, or for "-" the
/// standard output. Every member throws Error if it fails.
class OutputFile {
public:
    /// Refuses to overwrite a recording: that is a slip of -o for -i.
    explicit OutputFile(const std::string& path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    static void write_all(const std::string& path, std::string_view text)
    {
        OutputFile file(path);
        file.write(text);
        file.finish();
    }

    void write(std::string_view bytes);

    /// Call it last: only this reports a failure of the writes that were buffered.
    void finish();

private:
    [[noreturn]] void fail() const;

    std::string label_;
    std::FILE* stream_;
};

} // namespace cctrace
