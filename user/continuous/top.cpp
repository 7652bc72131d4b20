// SPDX-License-Identifier: GPL-2.0-only
#include "continuous/top.hpp"

#include "continuous/excerpt.hpp"

#include <poll.h>

namespace cctrace {
namespace {

using Key = TopView::Key;

constexpr std::string_view key_help =
    "Enter open  Esc back  w waits  p process  t sort  f freeze  s save  q quit";

const std::map<int, Key> view_keys{
    {Screen::up, Key::up},           {'k', Key::up},
    {Screen::down, Key::down},       {'j', Key::down},
    {Screen::page_up, Key::page_up}, {Screen::page_down, Key::page_down},
    {Screen::right, Key::open},      {'\n', Key::open},
    {Screen::left, Key::back},       {'\033', Key::back},
    {'w', Key::next_measure},        {'\t', Key::next_measure},
    {'p', Key::processes},           {'t', Key::sort},
};

/// As any signal would, this ends the recording within the watchdog's limits.
void end_recording()
{
    ::kill(::getpid(), SIGTERM);
}

} // namespace

void TopTables::take(const SharedSegment& segment)
{
    constexpr std::size_t heading = 3;
    view_.show(segment->open());
    std::string text;
    for (const TopView::Line& line : view_.lines(heading + rows_))
        text += line.text + '\n';
    text += '\n';
    if (write_all(STDOUT_FILENO, std::as_bytes(std::span(text))).error != 0)
        end_recording();
}

TopScreen::TopScreen(Destination& destination, const Watchdog& watchdog)
    : destination_(destination), watchdog_(watchdog)
{
}

void TopScreen::start()
{
    screen_.emplace(Terminal::detect("auto").color);
    thread_ = std::thread([this] {
        ::pthread_setname_np(::pthread_self(), "cctrace-screen");
        mask_signals(SIG_UNBLOCK, signals);
        try {
            run();
        } catch (const std::exception& error) {
            warn(error.what());
            end_recording();
        }
        screen_.reset();
    });
}

void TopScreen::take(const SharedSegment& segment)
{
    latest_.post([&](SharedSegment& latest) { latest = segment; });
    arrived_.ring();
}

void TopScreen::stop()
{
    stopped_.ring();
    if (thread_.joinable())
        thread_.join();
}

std::string TopScreen::finish()
{
    stop();
    return {};
}

void TopScreen::run()
{
    std::array<pollfd, 4> sources{{{stopped_.fd(), POLLIN, 0},
                                   {watchdog_.fd(), POLLIN, 0},
                                   {STDIN_FILENO, POLLIN, 0},
                                   {arrived_.fd(), POLLIN, 0}}};
    while (sources[0].revents == 0 && sources[1].revents == 0) {
        if ((sources[2].revents & (POLLHUP | POLLERR)) != 0)
            return end_recording();
        for (int key = 0; (key = screen_->read_key()) != Screen::none;)
            press(key);
        arrived_.answer();
        if (const SharedSegment latest = latest_.peek(); latest != shown_ && !is_frozen_)
            view_.show((shown_ = latest)->open());
        draw();
        // A change of size that comes just before this would otherwise wait for a key.
        ::poll(sources.data(), sources.size(), 500);
    }
}

void TopScreen::press(int key)
{
    if (key == Screen::other)
        return;
    message_.clear();
    key = key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key;
    if (const auto found = view_keys.find(key); found != view_keys.end())
        view_.press(found->second);
    else if (key == 'f' || key == ' ')
        is_frozen_ = !is_frozen_ && shown_;
    else if (key == 's' && shown_)
        save();
    else if (key == 'q')
        end_recording();
}

void TopScreen::save()
{
    const std::optional<std::uint32_t> pid = view_.process();
    std::vector<std::string> notes;
    if (pid)
        notes.push_back(fmt::format("This has process {} alone.", *pid));
    try {
        message_ = "Saved " +
                   write_excerpt(destination_, {{shown_}}, {}, notes,
                                 [&](const Thread& thread) { return !pid || thread.pid == pid; });
    } catch (const Error& error) {
        message_ = error.what();
    }
}

void TopScreen::draw()
{
    const std::size_t bottom = screen_->height() - 1;
    screen_->start_over();
    for (std::size_t row = 0; const TopView::Line& line : view_.lines(bottom))
        screen_->write(row++, line.text, line.ink, line.is_chosen);
    screen_->write(
        bottom,
        fmt::format("{}{}", is_frozen_ ? "Frozen. " : "", message_.empty() ? key_help : message_),
        is_frozen_ || !message_.empty() ? Ink::bold : Ink::dim);
    screen_->show();
}

} // namespace cctrace
