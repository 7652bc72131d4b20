// SPDX-License-Identifier: GPL-2.0-only
#include "recording/output_file.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unique_fd.hpp"
#include "recording/format.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace cctrace {
namespace {

bool is_recording(const std::string& path)
{
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string start(format::magic.size(), '\0');
    return file && ::read(file.get(), start.data(), start.size()) > 0 && start == format::magic;
}

} // namespace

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
