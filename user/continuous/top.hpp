// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "record/segment_sink.hpp"
#include "terminal/screen.hpp"
#include "views/top/top_view.hpp"

namespace cctrace {

/// Prints a table for each segment.
class TopTables final : public SegmentSink {
public:
    explicit TopTables(std::size_t rows) : rows_(rows) {}

    std::string label() override { return "the standard output"; }
    void take(const SharedSegment& segment) override;
    std::string finish() override { return {}; }

private:
    std::size_t rows_;
    TopView view_;
};

/// Shows the latest segment on the terminal, from a thread of its own.
class TopScreen final : public SegmentSink {
public:
    /// They must be blocked, since ncurses's handlers are for that thread.
    static inline const std::vector<int> signals{SIGWINCH, SIGTSTP};

    /// It borrows both.
    TopScreen(Destination& destination, const Watchdog& watchdog);
    ~TopScreen() override { stop(); }

    std::string label() override { return "the terminal"; }
    void start() override;
    void take(const SharedSegment& segment) override;
    std::string finish() override;

private:
    void run();
    void stop();
    void press(int key);
    void save();
    void draw();

    Destination& destination_;
    const Watchdog& watchdog_;
    Mailbox<SharedSegment> latest_;
    Doorbell arrived_;
    Doorbell stopped_;

    // The thread's.
    std::optional<Screen> screen_;
    TopView view_;
    SharedSegment shown_;
    bool is_frozen_ = false;
    std::string message_;
    std::thread thread_;
};

} // namespace cctrace
