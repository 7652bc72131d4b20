// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/tree_views.hpp"
#include "terminal/terminal.hpp"

#include <memory>
#include <optional>

namespace cctrace {

/// What `cctrace top` shows of a recording, and what its keys do. It draws nothing itself.
class TopView {
public:
    enum class Key : std::uint8_t {
        up,
        down,
        page_up,
        page_down,
        open,
        back,
        next_measure,
        processes,
        sort,
    };

    struct Line {
        std::string text; ///< escaped
        Ink ink = Ink::plain;
        bool is_chosen = false;
    };

    TopView();
    ~TopView();

    /// Keeps the measure, the process, the function and the chosen row, as far as it can.
    void show(Recording recording);
    void press(Key key);

    /// At most `height` lines: a heading, and then the rows around the chosen one.
    std::vector<Line> lines(std::size_t height);

    /// The process that the view is narrowed to.
    [[nodiscard]] std::optional<std::uint32_t> process() const { return process_; }

private:
    struct Item {
        std::string text;
        Ink ink = Ink::plain;
        std::string key{}; ///< a function's name or a pid; empty for a title
    };

    void weigh();
    void list();
    void list_functions(const WeightedTree& weights);
    void list_neighbours(const WeightedTree& weights);
    void list_processes();
    [[nodiscard]] Item item_for(const Row& row) const;
    void move(std::ptrdiff_t steps);
    void open();
    void back();

    std::optional<Recording> recording_;
    std::string measure_name_;
    std::optional<std::uint32_t> process_;
    std::vector<std::string> opened_; ///< functions; the last is shown
    bool lists_processes_ = false;
    bool by_total_ = false;
    std::string chosen_key_; ///< empty until the user has moved

    std::vector<Measure> measures_;
    Measure measure_;
    std::unique_ptr<CallTree> tree_;
    Profile profile_;
    std::uint64_t idle_ = 0;
    std::uint64_t total_ = 0; ///< of what is shown
    std::string columns_;
    std::vector<Item> items_;
    std::size_t chosen_ = 0;
    std::size_t first_ = 0;
    std::size_t page_ = 1;
};

} // namespace cctrace
