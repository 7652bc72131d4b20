// SPDX-License-Identifier: GPL-2.0-only
#include "views/output_file.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "recording/recording.hpp"

namespace cctrace {

OutputFile::OutputFile(const std::string& path) : label_("the output"), stream_(stdout)
{
    if (path == "-")
        return;
    label_ = escape(path);
    if (is_recording(path))
        throw Error("{} is a recording; read it with -i, and give -o another name", label_);
    stream_ = std::fopen(path.c_str(), "we");
    if (stream_ == nullptr)
        fail();
}

OutputFile::~OutputFile()
{
    if (stream_ != stdout)
        std::fclose(stream_);
}

void OutputFile::write(std::string_view bytes)
{
    if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size())
        fail();
}

void OutputFile::finish()
{
    if (std::fflush(stream_) != 0)
        fail();
}

void OutputFile::fail() const
{
    throw Error("cannot write {}: {}", label_, error_text());
}

} // namespace cctrace
