// SPDX-License-Identifier: GPL-2.0-only
#include "record/output.hpp"

#include "recording/writer.hpp"

namespace cctrace {

SingleFile::SingleFile(Destination& destination, const Header& header)
    : destination_(destination), writer_(std::make_unique<Writer>(
                                     std::bind_front(&Destination::write, &destination, 0), header))
{
}

std::string SingleFile::finish()
{
    writer_->finish();
    return fmt::format("Wrote {}\n", label());
}

} // namespace cctrace
