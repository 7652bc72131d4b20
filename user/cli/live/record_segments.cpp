// SPDX-License-Identifier: GPL-2.0-only
#include "cli/live/record_segments.hpp"

#include "base/quantity.hpp"
#include "continuous/flight_recorder.hpp"
#include "continuous/rotation.hpp"

namespace cctrace {
namespace {

using namespace std::chrono_literals;

constexpr const char* credentials_variable = "CCTRACE_PUSH_CREDENTIALS";
constexpr std::size_t longest_credentials = 16 << 10;
constexpr std::uint64_t least_size = 4 << 10;
/// Pyroscope refuses a profile that began over an hour ago.
constexpr auto longest_push = 30min;

/// "10m" is ten minutes, and "10M" ten mebibytes.
bool is_size(std::string_view text)
{
    text = trim(text);
    return !text.empty() && std::string_view("KkMGgBb").find(text.back()) != text.npos;
}

std::string read_option_file(std::string_view option, const std::string& path)
{
    const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text(longest_credentials + 1, '\0');
    const ssize_t size = file ? ::read(file.get(), text.data(), text.size()) : -1;
    if (size < 0)
        throw Error("cannot read {} for {}: {}", escape(path), option, error_text());
    return text.substr(0, size);
}

} // namespace

std::chrono::nanoseconds parse_interval(std::string_view option, std::string_view text)
{
    const auto time = parse_time(option, text, 1s);
    if (time < 100ms || time > 7 * 24h)
        throw Error("{} is out of range; give it from 100ms to 7d", option);
    return time;
}

void SegmentOptions::add(Options& options)
{
    options
        .value("rotate", "TIME|SIZE", rotate_,
               "write numbered files, each of this length, as in 10m, or size, as in 10M")
        .value("keep", "N|SIZE", keep_, "delete this recording's older files")
        .value("last", "TIME", last_,
               "keep only this much in memory, and write it at a trigger, a --slow span or SIGUSR2")
        .value("trigger", "EVENT", triggers_,
               "with --last, write at this event; it takes a --filter")
        .value("push", "URL", url_, "send profiles to this Pyroscope or Alloy")
        .value("push-interval", "TIME", interval_, "how often, unless --rotate says (15s)")
        .value("label", "KEY=VALUE", labels_, "a label for those profiles; may repeat")
        .value("push-credentials", "FILE", credentials_,
               "it holds USER:PASSWORD or a token ($CCTRACE_PUSH_CREDENTIALS)")
        .value("push-tenant", "ID", tenant_, "for a server with several tenants")
        .value("push-ca", "FILE", authorities_, "trust these certificates, and not the system's");
}

void SegmentOptions::check_combination(const Options& options, const RecordPlan& plan) const
{
    const auto given = [&](const char* name) { return options.given(name); };
    for (const char* name :
         {"push-interval", "label", "push-credentials", "push-tenant", "push-ca"}) {
        if (given(name) && !given("push"))
            throw Error("--{} is for --push; give that too", name);
    }
    if (given("trigger") && !given("last"))
        throw Error("--trigger is for --last; give that too");
    if (given("keep") && !given("rotate") && !given("last") && !(given("push") && given("output")))
        throw Error("--keep is for --rotate or --last; give one of them");
    if (given("last") && (given("rotate") || given("push")))
        throw Error("--last excludes --rotate and --push; run a second recording for those");
    if (given("rotate") && given("push-interval"))
        throw Error("each file of --rotate is pushed; leave out --push-interval");
    if ((given("rotate") || given("last") || given("push")) &&
        plan.spans.leaks != SpanPlan::Leaks::none)
        throw Error(
            "leaks are known only at the end; record them without --rotate, --last and --push");
}

void SegmentOptions::read_rotation(SegmentPlan& plan) const
{
    if (!is_size(rotate_)) {
        plan.length = parse_interval("--rotate", rotate_);
    } else if (plan.size = parse_size("--rotate", rotate_); plan.size < least_size) {
        throw Error("--rotate is out of range; give it {} or more", format_size(least_size));
    }
}

Numbering SegmentOptions::read_keep() const
{
    if (const auto count = parse_number<std::uint32_t>(trim(keep_)); count > 0U)
        return {.files = *count};
    const std::string text = lower_case(std::string(trim(keep_)));
    if (const bool has_unit = is_size(text) || text.ends_with('m');
        has_unit && parse_size("--keep", text) != 0)
        return {.bytes = parse_size("--keep", text)};
    throw Error("--keep takes a number of files, such as 24, or a size, such as 2G, and not '{}'",
                escape(keep_));
}

PushPlan SegmentOptions::read_push(const Options& options) const
{
    Endpoint endpoint{.url = Endpoint::push_url(url_),
                      .tenant = std::string(trim(tenant_)),
                      .authorities = authorities_};
    if (escape(endpoint.tenant) != endpoint.tenant)
        throw Error("'{}' cannot be a tenant's id", escape(tenant_));
    if (options.given("push-ca") && read_option_file("--push-ca", authorities_).empty())
        throw Error("{} is empty; give --push-ca a file of certificates", escape(authorities_));

    if (options.given("push-credentials")) {
        const std::string text = read_option_file("--push-credentials", credentials_);
        if (text.size() > longest_credentials)
            throw Error("{} is too long to hold credentials", escape(credentials_));
        endpoint.credentials = Endpoint::parse_credentials(text, credentials_);
    } else if (const std::string_view text = environment(credentials_variable);
               !trim(text).empty()) {
        endpoint.credentials = Endpoint::parse_credentials(text, credentials_variable);
    }
    // They are not for the recorded command.
    ::unsetenv(credentials_variable);
    if (!endpoint.credentials.empty() && !lower_case(endpoint.url).starts_with("https:"))
        warn("without https, the credentials are sent in the clear");
    return {std::move(endpoint), parse_labels(labels_)};
}

void SegmentOptions::apply(const Options& options, RecordPlan& plan) const
{
    check_combination(options, plan);
    const bool rotates =
        options.given("rotate") || (options.given("push") && options.given("output"));
    if (!rotates && !options.given("last") && !options.given("push"))
        return;

    SegmentPlan& segments = plan.segments.emplace();
    plan.source_lines = false;
    if (rotates || options.given("last"))
        segments.files = options.given("keep") ? read_keep() : Numbering();
    if (options.given("rotate"))
        read_rotation(segments);

    std::optional<std::chrono::nanoseconds> past;
    if (options.given("last")) {
        past = parse_interval("--last", last_);
        segments.length = FlightRecorder::segment_length(*past);
        segments.signals = {SIGUSR2};
    }
    std::optional<PushPlan> push;
    if (options.given("push")) {
        push = read_push(options);
        if (!segments.length)
            segments.length = options.given("rotate")
                                  ? longest_push
                                  : parse_interval("--push-interval", interval_);
        if (segments.length > longest_push)
            throw Error("Pyroscope refuses old profiles; push at least every 30m");
    }

    segments.make_sinks = [=, quiet = plan.quiet](Destination& destination,
                                                  const Watchdog& watchdog) {
        SegmentSinks sinks;
        if (rotates)
            sinks.push_back(std::make_unique<Rotation>(destination));
        if (past)
            sinks.push_back(std::make_unique<FlightRecorder>(destination, *past, quiet));
        if (push)
            sinks.push_back(std::make_unique<Pusher>(*push, watchdog));
        return sinks;
    };
}

} // namespace cctrace
