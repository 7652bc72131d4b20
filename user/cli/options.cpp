// SPDX-License-Identifier: GPL-2.0-only
#include "cli/options.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <boost/program_options.hpp>

#include <iostream>
#include <map>
#include <type_traits>

namespace cctrace {

namespace po = boost::program_options;

namespace {

constexpr unsigned help_width = 80;

/// Takes all that is left as operands once one is met, so that a command keeps its own options.
std::vector<po::option> take_command(std::vector<std::string>& rest)
{
    std::vector<po::option> words;
    // Boost also shows us an option's value alone, and refuses `-o output` if we take it.
    if (rest.size() == 1 || rest.front().starts_with('-'))
        return words;
    for (const std::string& word : rest) {
        po::option& operand = words.emplace_back();
        operand.value = operand.original_tokens = {word};
    }
    rest.clear();
    return words;
}

} // namespace

struct Options::Parser {
    Help help;
    po::options_description options{"Options", help_width};
    po::options_description hidden;
    std::map<std::string, const char*> refusals; ///< advice, by long name
    std::vector<std::pair<std::string, std::string>> in_order;
    po::variables_map values;
    std::vector<std::string>* operands = nullptr;
    bool takes_command = false;
};

Options::Options(Help help) : parser_(std::make_unique<Parser>())
{
    parser_->help = help;
}

Options::~Options() = default;

Options& Options::flag(const char* name, bool& target, const char* help)
{
    parser_->options.add_options()(name, po::bool_switch(&target), help);
    return *this;
}

template <typename T>
Options& Options::value(const char* name, const char* placeholder, T& target, const char* help)
{
    po::value_semantic* semantic = nullptr;
    if constexpr (std::is_unsigned_v<T>) {
        // Boost would read "-1" as a huge number.
        semantic =
            po::value<long long>()
                ->value_name(placeholder)
                ->notifier([&target, name](long long number) {
                    if (!std::in_range<T>(number)) {
                        const std::string_view names = name;
                        throw po::error(fmt::format("{} is out of range for option '--{}'", number,
                                                    names.substr(0, names.find(','))));
                    }
                    target = static_cast<T>(number);
                });
    } else {
        semantic = po::value(&target)->value_name(placeholder);
    }
    parser_->options.add_options()(name, semantic, help);
    return *this;
}

template Options& Options::value(const char*, const char*, std::string&, const char*);
template Options& Options::value(const char*, const char*, std::vector<std::string>&, const char*);
template Options& Options::value(const char*, const char*, unsigned&, const char*);
template Options& Options::value(const char*, const char*, double&, const char*);

Options& Options::optional(const char* name, const char* placeholder,
                           std::vector<std::string>& target, const char* help)
{
    parser_->options.add_options()(
        name, po::value(&target)->implicit_value({""}, "")->value_name(placeholder), help);
    return *this;
}

Options& Options::hidden_flag(const char* name, bool& target)
{
    parser_->hidden.add_options()(name, po::bool_switch(&target));
    return *this;
}

Options& Options::hidden_value(const char* name, std::vector<std::string>& target)
{
    parser_->hidden.add_options()(name, po::value(&target));
    return *this;
}

Options& Options::hidden_optional(const char* name, std::vector<std::string>& target)
{
    parser_->hidden.add_options()(name, po::value(&target)->implicit_value({""}, ""));
    return *this;
}

Options& Options::needless(std::initializer_list<std::string_view> names)
{
    for (const std::string_view name : names) {
        auto* ignored = po::value<std::vector<std::string>>();
        parser_->hidden.add_options()(
            std::string(trim(name, "=")).c_str(),
            name.ends_with('=') ? ignored : ignored->implicit_value({}, "")->zero_tokens());
    }
    return *this;
}

Options& Options::refused(std::initializer_list<std::string_view> names, const char* advice)
{
    for (const std::string_view name : names)
        parser_->refusals.emplace(name.substr(0, name.find_first_of(",=")), advice);
    return needless(names);
}

Options& Options::operands(std::vector<std::string>& target)
{
    parser_->operands = &target;
    return *this;
}

Options& Options::command(std::vector<std::string>& target)
{
    parser_->takes_command = true;
    return operands(target);
}

bool Options::parse(const Arguments& arguments)
{
    Parser& parser = *parser_;
    const Help& help = parser.help;
    parser.options.add_options()("help,h", "show this help");
    try {
        po::command_line_parser line(arguments);
        // An abbreviation that works today would break when an option is added.
        po::options_description all;
        line.options(all.add(parser.options).add(parser.hidden))
            .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing);
        if (parser.takes_command)
            line.extra_style_parser(take_command);
        const po::parsed_options parsed = line.run();
        for (const po::option& option : parsed.options) {
            if (const auto found = parser.refusals.find(option.string_key);
                found != parser.refusals.end())
                throw Error("cctrace cannot do perf's --{}; {}", found->first, found->second);
            if (!option.value.empty())
                parser.in_order.emplace_back(option.string_key, option.value.front());
        }
        po::store(parsed, parser.values);
        if (given("help")) {
            std::cout << "Usage: cctrace " << help.usage << "\n\n"
                      << help.description << "\n\n"
                      << parser.options << "\nExamples:\n"
                      << help.examples << '\n';
            return false;
        }
        auto operands = po::collect_unrecognized(parsed.options, po::include_positional);
        if (parser.operands != nullptr)
            *parser.operands = std::move(operands);
        else if (!operands.empty())
            throw po::error(fmt::format("unexpected argument '{}'", operands.front()));
        po::notify(parser.values);
    } catch (const po::error& error) {
        throw Error("{}; see 'cctrace {} --help'", error.what(),
                    help.usage.substr(0, help.usage.find(' ')));
    }
    return true;
}

bool Options::given(const char* name) const
{
    const po::variable_value& value = parser_->values[name];
    return !value.empty() && !value.defaulted();
}

const std::vector<std::pair<std::string, std::string>>& Options::in_order() const
{
    return parser_->in_order;
}

} // namespace cctrace
