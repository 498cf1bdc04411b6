// Reads the file that nccl-tests writes with -J.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "analysis/import/flags.hpp"
#include "analysis/import/log.hpp"
#include "analysis/import/table.hpp"
#include "core/error.hpp"
#include "core/nccl_version.hpp"
#include "core/recorded_variables.hpp"
#include "core/text.hpp"

namespace crosstalk::logs {
namespace {

using nlohmann::json;

constexpr std::size_t deepest_json = 32;

/// A test that dies leaves its file unclosed. This closes it after the last whole result.
std::string closed(std::string_view text) {
  constexpr std::size_t results_depth = 2;
  std::string open;  // the brackets that would close it
  std::string open_at_cut;
  std::size_t cut = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      if (letter == '\\') ++i;
      continue;
    }
    if (letter == '{' || letter == '[') {
      open.insert(open.begin(), letter == '{' ? '}' : ']');
      if (open.size() > deepest_json) throw InputError(fmt::format("it nests deeper than {}", deepest_json));
    } else if ((letter == '}' || letter == ']') && !open.empty()) {
      open.erase(open.begin());
    } else {
      continue;
    }
    if (open.size() <= results_depth) {
      cut = i + 1;
      open_at_cut = open;
    }
  }
  return open.empty() ? std::string(text) : std::string(text.substr(0, cut)) + open_at_cut;
}

const json& member(const json& object, const char* key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::int64_t whole(const json& object, const char* key, std::int64_t most = INT64_MAX) {
  const json& value = member(object, key);
  if (value.is_number_unsigned() && value <= static_cast<std::uint64_t>(most)) return value;
  throw InputError(fmt::format("'{}' is missing or is not a whole number up to {}", key, most));
}

/// Figures have six decimals, and NaN is a string.
Figure json_figure(const json& value) {
  if (value == "nan") return {};
  if (value.get<double>() < 0) throw InputError(fmt::format("the figure {} is negative", value.dump()));
  return {value.get<double>(), 0.5e-6};
}

void read_config(const json& config, Test& test) {
  for (const auto& [key, option] : {std::pair("iterations", &Options::iterations),
                                    {"aggregated_iterations", &Options::aggregate},
                                    {"graph", &Options::graph},
                                    {"minimum_bytes", &Options::first},
                                    {"step_factor", &Options::factor},
                                    {"step_bytes", &Options::step}}) {
    if (config.contains(key)) test.options.*option = whole(config, key);
  }
  test.options.blocking = member(config, "blocking_collectives") == "true";
  if (!config.contains("devices")) return;
  // It lists only the first GPU of each process.
  const auto gpus = whole(config, "nthreads", most_ranks) * whole(config, "ngpus", most_ranks);
  test.process_gpus = std::max<std::int64_t>(gpus, 1);
  for (const json& process : config.at("devices")) {
    if (std::ssize(test.gpus) + gpus > most_ranks)
      throw InputError(fmt::format("more than {} ranks", most_ranks));
    for (int i = 0; i < gpus; ++i) {
      test.gpus.emplace(static_cast<int>(test.gpus.size()),
                        Gpu{.group = static_cast<int>(whole(process, "group", INT32_MAX)),
                            .host = process.at("hostname"),
                            .device = static_cast<int>(whole(process, "device", most_ranks)) + i,
                            .pci = i == 0 ? process.value("device_hex", "") : "",
                            .model = std::string(trim(process.value("device_info", "")))});
    }
  }
}

using Variables = std::map<std::string, std::string>;

/// Without MPI it lists the GPUs of its first process alone, and counts the processes by these variables.
int launched_ranks(const Variables& variables, const Test& test) {
  if (!variables.contains("NCCL_COMM_ID")) return 0;
  for (const char* name : {"NCCL_TESTS_COMM_NRANKS", "SLURM_NTASKS", "SLURM_NPROCS", "PMI_SIZE", "PMIX_SIZE",
                           "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "WORLD_SIZE"}) {
    if (!variables.contains(name)) continue;
    const std::int64_t ranks =
        std::int64_t{read_integer<int>(variables.at(name)).value_or(0)} * std::ssize(test.gpus);
    if (ranks > most_ranks) throw InputError(fmt::format("more than {} ranks", most_ranks));
    return static_cast<int>(std::max<std::int64_t>(ranks, 0));
  }
  return 0;
}

void read_shares(const Variables& variables, Test& test) {
  const auto setting = [&](const std::string& name) {
    const auto found = variables.find("NCCL_TESTS_ALLTOALLV_" + name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  };
  const auto number = [&](const std::string& name) {
    return read_figure(setting(name).value_or("")).value_or(Figure{1}).value;
  };
  if (const auto file = setting("MATRIX_FILE")) {
    test.flags.insert("matrix:" + std::filesystem::path(*file).filename().string());
    if (const double scale = number("MATRIX_SCALE"); scale != 1)
      test.flags.insert(fmt::format("scale:{}", scale));
  } else if (const double spread = number("SPREAD"); spread < 1) {
    test.flags.insert(fmt::format("spread:{}", spread));
    if (spread == 0) test.skew = 0;
  }
}

/// The file holds the whole environment, secrets included.
void read_environment(const json& file, Test& test) {
  Variables variables;
  for (const std::string entry : member(file, "env")) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos) variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  for (const std::string_view name : split(recorded_variables, ' ')) {
    if (const auto found = variables.find(std::string(name)); found != variables.end())
      test.environment.insert(*found);
  }
  // Before this version of the file, processes without MPI never worked together.
  if (member(file, "version") >= 4 && member(member(file, "config"), "devices").size() == 1)
    test.launched_ranks = launched_ranks(variables, test);
  if (test.kind == "alltoallv") read_shares(variables, test);
}

std::optional<Tuning> read_tuning(const json& tuning) {
  if (tuning.is_null()) return {};
  const json& channels = member(tuning, "#channels");
  return Tuning{tuning.value("implementation", ""), tuning.value("algo", ""), tuning.value("proto", ""),
                channels.is_number() ? channels.dump() : ""};
}

void read_result(const json& row, Test& test) {
  Result result{.size = whole(row, "size"),
                .count = whole(row, "count"),
                .type = lower(trim(row.at("type").get<std::string>()))};
  if (const std::string reduction = lower(trim(row.value("redop", ""))); reduction != "none")
    result.reduction = reduction;
  const json& root = member(row, "root");
  result.root =
      read_integer<int>(trim(root.is_string() ? root.get<std::string>() : root.dump())).value_or(-1);
  for (const bool in_place : {false, true}) {
    const json& half = member(row, in_place ? "in_place" : "out_of_place");
    if (half.is_null()) continue;
    test.cpu_time = half.contains("cpu_time");
    result.in_place = in_place;
    result.time_us = json_figure(half.at(test.cpu_time ? "cpu_time" : "time"));
    result.algbw = json_figure(half.at("alg_bw"));
    result.busbw = json_figure(half.at("bus_bw"));
    const json& wrong = member(half, "nwrong");
    result.check = wrong.is_null() ? std::nullopt : std::optional(json_figure(wrong).value);
    result.tuning = in_place ? std::nullopt : read_tuning(member(row, "tuning"));
    test.results.push_back(result);
  }
}

void read_ending(const json& file, Test& test) {
  if (const json& bounds = member(file, "out_of_bounds"); !bounds.is_null()) {
    test.failed_checks =
        std::max<std::int64_t>(whole(bounds, "count"), member(bounds, "okay") == "false" ? 1 : 0);
  }
  for (const char* spelling : {"average_bus_bandwidth", "average_bus_bandwidith"}) {
    if (member(member(file, spelling), "okay") == "false") test.failure = below_minimum;
  }
  // These are NCCL's last warnings, which a test that passes can have too.
  const json& errors = member(file, "errors");
  if (!test.failed_checks && !errors.empty()) test.failure = errors.at(0);
}

std::vector<Test> read_file(const json& file) {
  if (!file.contains("nccl_version") && !file.contains("out_of_bounds") && !file.contains("env")) return {};
  if (!file.contains("args")) return {};
  Test test;
  test.kind = program_kind(file.at("args").at(0).get<std::string>());
  if (file.contains("nccl_version")) test.versions["nccl"] = nccl_version_text(whole(file, "nccl_version"));
  add_flags(test, file.at("args").get<std::vector<std::string>>());
  read_config(member(file, "config"), test);
  read_environment(file, test);
  for (const json& row : member(file, "results")) read_result(row, test);
  read_ending(file, test);
  return {test};
}

}  // namespace

std::vector<Test> read_json_log(std::string_view text, const std::string& name) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(
        fmt::format("{}: not the JSON of nccl-tests: {}; import its text log instead", name, cause));
  };
  try {
    return read_file(json::parse(closed(text)));
  } catch (const json::parse_error& error) {
    // The library's own message quotes the text, which may be the environment.
    throw refusal(fmt::format("a syntax error at byte {}", error.byte));
  } catch (const json::exception& error) {
    throw refusal(error.what());
  } catch (const InputError& error) {
    throw refusal(error.what());
  }
}

}  // namespace crosstalk::logs
