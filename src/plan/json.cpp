#include "plan/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/json_text.hpp"
#include "core/units.hpp"
#include "plan/point.hpp"
#include "scenario/language.hpp"
#include "scenario/value.hpp"

namespace crosstalk::plan {
namespace {

using Json = nlohmann::json;

Json args_object(const Args& args) {
  Json object = Json::object();
  for (const auto& [key, value] : args.values) {
    object[key] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return object;
}

bool is_plain_number(const std::string& text) {
  return !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == std::string::npos &&
         (text == "0" || text.front() != '0');
}

Json parameter_value(const scenario::Scenario& scenario, const std::string& name, const std::string& text) {
  if (std::ranges::contains(scenario.axes, name, &scenario::CaseAxis::name)) return text;
  switch (scenario.uses.at(name).type) {
    case KeyType::size: return parse_size(text);
    case KeyType::integer:
    case KeyType::rank: return parse_integer(text);
    case KeyType::boolean: return text == "true";
    case KeyType::text: return is_plain_number(text) ? Json(parse_integer(text)) : Json(text);
    default: return text;
  }
}

template <typename Enum>
std::string_view choice_name(std::span<const Key> keys, std::string_view key, Enum value) {
  return scenario::find_key(keys, key)->choices.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string args_json(const Args& args) { return json_text(args_object(args)); }

std::string settings_json(const Point& point) {
  Json lanes = Json::array();
  for (const Lane& lane : point.lanes) {
    lanes.push_back({{"name", lane.name},
                     {"streams", lane.streams},
                     {"priority", choice_name(scenario::lane_keys(), "priority", lane.high_priority)},
                     {"stream", choice_name(scenario::lane_keys(), "stream", lane.kind)},
                     {"sms", lane.sms}});
  }
  const Settings& settings = point.settings;
  const std::span<const Key> keys = scenario::measure_keys();
  Json object;
  object["isolate"] = settings.isolate;
  object["pacing"] = choice_name(keys, "pacing", settings.pacing);
  object["timer"] = choice_name(keys, "timer", settings.timer);
  object["threads"] = choice_name(keys, "threads", settings.threads);
  object["wait"] = choice_name(keys, "wait", settings.wait);
  object["devices"] = settings.devices;
  object["devices_per_thread"] = settings.devices_per_thread;
  object["graph"] = settings.graph;
  object["gate"] = settings.gate;
  object["verify"] = settings.verify;
  object["probe"] = settings.probe;
  object["occupancy"] = settings.occupancy;
  object["batch"] = settings.batch;
  object["batch_limit"] = settings.batch_limit;
  object["warmup"] = settings.warmup;
  object["samples"] = settings.samples;
  object["trace_every"] = settings.trace_every;
  object["budget"] = settings.budget.count();
  object["precision"] = settings.precision;
  object["cpus"] = settings.cpus;
  object["load"] = settings.load;
  object["lanes"] = std::move(lanes);
  return json_text(object);
}

std::string params_json(const scenario::Scenario& scenario, const Binding& binding) {
  Json object = Json::object();
  for (const auto& [name, text] : binding.values) object[name] = parameter_value(scenario, name, text);
  return json_text(object);
}

std::map<std::string, std::string> read_params(std::string_view json) {
  const Json object = Json::parse(json, nullptr, false);
  if (!object.is_object()) throw InputError(fmt::format("'{}' is not a JSON object of parameters", json));
  std::map<std::string, std::string> values;
  for (const auto& item : object.items()) {
    values[item.key()] = item.value().is_string() ? item.value().get<std::string>() : json_text(item.value());
  }
  return values;
}

std::string resolved_json(const scenario::Scenario& scenario, const Resolved& resolved) {
  Json object{{"axes", resolved.axes},
              {"params", Json::object()},
              {"verdicts", Json::array()},
              {"fingerprint", resolved.fingerprint}};
  for (const auto& [name, texts] : resolved.values) {
    for (const std::string& text : texts)
      object["params"][name].push_back(parameter_value(scenario, name, text));
  }
  for (const Args& verdict : resolved.verdicts) object["verdicts"].push_back(args_object(verdict));
  return json_text(object);
}

}  // namespace crosstalk::plan
