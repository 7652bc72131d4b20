// SPDX-License-Identifier: GPL-2.0-only
#include "profile/value_table.hpp"

#include "base/text.hpp"
#include "profile/field_text.hpp"

#include <fmt/format.h>

#include <set>

namespace cctrace {
namespace {

/// `visit` takes a sample and its weight.
template <typename Visit>
void weigh_each(const Recording& recording, const Filter& filter, const Measure& measure,
                const Visit& visit)
{
    const Scale scale(recording, filter, measure);
    recording.for_each_sample([&](const Sample& sample) {
        if (scale.measures(sample.event) && filter.accepts(sample))
            visit(sample, scale.weigh(sample));
    });
}

} // namespace

ValueTable weigh_by_cpu(const Recording& recording, const Filter& filter, const Measure& measure)
{
    std::map<std::uint32_t, std::uint64_t> weights;
    weigh_each(recording, filter, measure,
               [&](const Sample& sample, std::uint64_t weight) { weights[sample.cpu] += weight; });
    ValueTable table;
    for (const auto& [cpu, weight] : weights)
        table[std::to_string(cpu)] = weight;
    return table;
}

ValueTable weigh_by_field(const Recording& recording, const Filter& filter, const Measure& measure,
                          const std::string& field)
{
    const KernelAddresses addresses(recording);
    std::vector<std::optional<FieldText>> texts(recording.events().size());
    for (const EventId id : measure.events) {
        const Event& event = recording.events()[id];
        const std::vector<Field> fields = fields_of(event.format);
        if (const Field* found = find_field(fields, field))
            texts[id].emplace(event, *found, addresses);
    }
    ValueTable table;
    weigh_each(recording, filter, measure, [&](const Sample& sample, std::uint64_t weight) {
        if (auto& text = texts[sample.event])
            table[text->of(sample.fields)] += weight;
    });
    return table;
}

void require_field(const Recording& recording, const Filter& filter, const std::string& field)
{
    std::set<std::string> names;
    for (EventId id = 0; id < recording.events().size(); ++id) {
        const auto fields =
            fields_of(filter.accepts_event(id) ? recording.events()[id].format : "");
        if (find_field(fields, field) != nullptr)
            return;
        for (const std::string& name : names_of(fields))
            names.insert(escape(name));
    }
    if (names.empty())
        throw Error("cannot group by the field '{}'; only trace events and probes have fields",
                    escape(field));
    throw Error("no event has a field '{}'; choose from {}", escape(field), fmt::join(names, ", "));
}

} // namespace cctrace
