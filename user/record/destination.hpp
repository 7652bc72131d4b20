// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/helper.hpp"
#include "base/mailbox.hpp"
#include "record/numbered_files.hpp"
#include "record/watchdog.hpp"
#include "recording/sink.hpp"

namespace cctrace {

/// An OutputPath or NumberedFiles in a helper process, so that a pipe without a reader, or a file
/// system that has stalled, is only something to wait for. Any thread may call its members.
class Destination {
public:
    /// Touches nothing yet. Make it before any thread. With `numbered` there are several files.
    Destination(const std::string& path, const std::optional<SudoUser>& owner,
                const std::optional<Numbering>& numbered);
    Destination(const Destination&) = delete;
    Destination& operator=(const Destination&) = delete;

    [[nodiscard]] pid_t pid() const { return helper_.pid(); }

    /// Throws Error. The watchdog must last until close().
    void open(const Watchdog& watchdog);
    /// Gives ECANCELED, then and from then on, if a signal ends the wait.
    Written write(std::uint64_t key, std::span<const std::byte> bytes);
    /// Closes a numbered file, and returns its name, escaped.
    std::string finish(std::uint64_t key);
    void commit();
    /// Removes a file that was not committed.
    void close();

    /// The recording's name, for messages.
    [[nodiscard]] std::string label() { return label_.peek(); }

private:
    std::optional<std::string> call(std::string_view request, Watchdog::Time part);
    void take_news(std::string_view reply);

    std::mutex mutex_;
    Helper helper_;
    const Watchdog* watchdog_ = nullptr; ///< null while no reply can be expected
    Mailbox<std::string> label_;
};

} // namespace cctrace
