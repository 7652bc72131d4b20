// SPDX-License-Identifier: GPL-2.0-only
#include "push/labels.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cctrace {
namespace {

// Pyroscope's limits, by default. Of its 30 labels, we need seven.
constexpr std::size_t most_labels = 23;
constexpr std::size_t longest_name = 1024;
constexpr std::size_t longest_value = 2048;

bool is_name(std::string_view text)
{
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz_0123456789";
    return !text.empty() && lower_case(std::string(text)).find_first_not_of(letters) == text.npos &&
           (text.front() < '0' || text.front() > '9');
}

/// Docker, containerd, CRI-O and Podman all name a container's cgroup by 64 hexadecimal digits.
std::string container_in(const std::string& cgroup)
{
    std::string id;
    for (const std::string& word : split(cgroup, "/-.:")) {
        if (word.size() == 64 && word.find_first_not_of("0123456789abcdef") == word.npos)
            id = word;
    }
    return id;
}

} // namespace

Labels parse_labels(const std::vector<std::string>& words)
{
    Labels labels;
    for (const std::string_view word : words) {
        const std::size_t equals = word.find('=');
        const std::string name(trim(word.substr(0, equals)));
        const std::string value = equals == word.npos ? "" : escape(trim(word.substr(equals + 1)));
        if (value.empty())
            throw Error("--label takes KEY=VALUE, and not '{}'", escape(word));
        if (!is_name(name) || name.starts_with("__"))
            throw Error("'{}' cannot be a label's name; use letters, digits and '_', and begin "
                        "with a letter",
                        escape(name));
        if (name.size() > longest_name || value.size() > longest_value)
            throw Error("a label's name can have {} bytes, and its value {}", longest_name,
                        longest_value);
        if (!labels.emplace(name, value).second)
            throw Error("--label {} is given twice", name);
    }
    if (labels.size() > most_labels)
        throw Error("--label can be given {} times", most_labels);
    return labels;
}

Process Process::find(std::uint32_t pid)
{
    const auto read = [&](std::string_view file) {
        return read_file(fmt::format("/proc/{}/{}", pid, file)).value_or("");
    };
    Process process{std::string(trim(read("comm"), "\n")), {}};
    for (const std::string& line : lines_of(read("cgroup"))) {
        // Version 2's, or else the first that is not a root.
        const std::string path = line.substr(line.find(':', line.find(':') + 1) + 1);
        if (process.cgroup.size() <= 1 || (line.starts_with("0::") && path != "/"))
            process.cgroup = path;
    }
    return process;
}

Labels labels_of(const Process& process)
{
    // The kernel's threads would make a series for each CPU.
    const bool is_numbered = process.cgroup == "/" && process.name.find('/') != 0;
    const std::string name =
        is_numbered ? process.name.substr(0, process.name.find('/')) : process.name;
    Labels labels{{"process", name.empty() ? "[unnamed]" : escape(name)}};
    labels["service_name"] = labels["process"];
    // An escape takes four bytes.
    if (!process.cgroup.empty())
        labels["cgroup"] = escape(process.cgroup.substr(0, longest_value / 4));
    if (const std::string container = container_in(process.cgroup); !container.empty())
        labels["container_id"] = container;
    return labels;
}

} // namespace cctrace
