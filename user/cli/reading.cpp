// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading.hpp"

#include "base/error.hpp"
#include "base/quantity.hpp"
#include "base/text.hpp"
#include "recording/merge.hpp"
#include "recording/series.hpp"
#include "views/summary_text.hpp"

namespace cctrace {
namespace {

/// Each word is a list of numbers with commas between them.
std::vector<std::uint32_t> parse_ids(const std::vector<std::string>& words, std::string_view option)
{
    std::vector<std::uint32_t> ids;
    for (const std::string& word : words) {
        for (const std::string& part : split(word, ",")) {
            const auto id = parse_number<std::uint32_t>(part);
            if (!id)
                throw Error("--{} takes numbers, as in 412,415, and not '{}'", option,
                            escape(word));
            ids.push_back(*id);
        }
    }
    return ids;
}

std::vector<std::pair<std::uint32_t, std::uint32_t>>
parse_cpus(const std::vector<std::string>& lists)
{
    std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges;
    for (const std::string& list : lists) {
        for (const std::string_view range : split(list, ",")) {
            const auto first = parse_number<std::uint32_t>(trim(range.substr(0, range.find('-'))));
            const auto last = parse_number<std::uint32_t>(trim(range.substr(range.find('-') + 1)));
            if (!first || !last || *first > *last)
                throw Error("--cpu takes a list such as 0-3,8, and not '{}'", escape(list));
            ranges.emplace_back(*first, *last);
        }
    }
    return ranges;
}

} // namespace

void warn_of_damage(const Recording& recording)
{
    for (const std::string& warning : damage_warnings(recording.damage(), recording.label()))
        warn(warning);
}

void ReadingOptions::add_input(Options& options)
{
    options.operands(operands_).value(
        "input,i", "FILE", inputs_,
        "the recording to read, or a folder of them; several are read as one (cctrace.data)");
}

void ReadingOptions::add_filters(Options& options)
{
    options.value("event,e", "EVENT", criteria_.events, "only this event; may be a glob")
        .value("pid,p", "PID,...", pids_, "only these processes")
        .value("tid,t", "TID,...", tids_, "only these threads")
        .value("comm", "NAME", criteria_.comms, "only threads of this name; may be a glob")
        .value("time", "FROM,TO", criteria_.time,
               "only these seconds of the recording; either end may be left out")
        .value("symbol", "FUNCTION", criteria_.symbols,
               "only chains through this function; may be a glob")
        .value("where", "EXPR", criteria_.where, "only samples whose fields fit, as in 'ret < 0'")
        .value("cpu,C", "LIST", cpus_, "only these CPUs, such as 0-3,8")
        .value("min-age", "TIME", min_age_, "only leaks that are so old; seconds if it has no unit")
        .flag("no-idle", criteria_.no_idle, "leave out idle CPUs")
        .hidden_value("comms", comm_lists_)
        .hidden_value("symbols", symbol_lists_)
        .needless({"force", "header", "no-header", "verbose,v", "quiet,q"})
        .refused({"vmlinux,k=", "symfs=", "kallsyms="},
                 "a recording holds its names, and 'cctrace symbolize PATH' adds more");
}

void ReadingOptions::add_frames(Options& options)
{
    options.flag("no-inline", no_inline_, "leave out inlined functions")
        .flag("no-kernel", no_kernel_,
              "leave out kernel frames, and charge the user frame that called")
        .flag("no-user", no_user_, "leave out user frames")
        .needless({"inline"});
}

void ReadingOptions::add_profile(Options& options)
{
    options.value("weight", "WHAT", weight_,
                  "on-cpu, off-cpu, wall, samples, or a number field of the event");
    add_frames(options);
}

void ReadingOptions::add_interpreter(Options& options)
{
    interpreter_ = false;
    options.flag("interpreter", interpreter_,
                 "show the interpreter's C frames between Python frames");
}

Input ReadingOptions::open() const
{
    std::vector<std::string> arguments = inputs_;
    for (const std::string& operand : operands_) {
        if (::access(operand.c_str(), F_OK) != 0 && numbered_files(operand).empty())
            throw Error("unexpected argument '{}', which is no file", escape(operand));
        arguments.push_back(operand);
    }
    return open(arguments.empty() ? std::vector<std::string>{"cctrace.data"} : arguments);
}

Input ReadingOptions::open(const std::vector<std::string>& arguments) const
{
    Criteria criteria = criteria_;
    criteria.pids = parse_ids(pids_, "pid");
    criteria.tids = parse_ids(tids_, "tid");
    criteria.cpus = parse_cpus(cpus_);
    for (const std::string& list : comm_lists_)
        std::ranges::move(split(list, ","), std::back_inserter(criteria.comms));
    for (const std::string& list : symbol_lists_)
        std::ranges::move(split(list, ","), std::back_inserter(criteria.symbols));
    if (!min_age_.empty())
        criteria.where.push_back(fmt::format(
            "age >= {}", parse_time("--min-age", min_age_, std::chrono::seconds(1)).count()));
    if (no_kernel_ && no_user_)
        throw Error("--no-kernel and --no-user leave no frames; give one of them");

    const std::vector<std::string> paths = find_recordings(arguments);
    const std::string name = arguments.size() == 1
                                 ? arguments[0]
                                 : fmt::format("{} and {} more", paths[0], paths.size() - 1);
    Recording recording =
        paths.size() == 1 ? Recording(paths[0]) : open_merged(paths, name, warn_of_damage);
    if (paths.size() == 1)
        warn_of_damage(recording);
    Filter filter(recording, criteria);
    return {std::move(recording), std::move(filter)};
}

} // namespace cctrace
