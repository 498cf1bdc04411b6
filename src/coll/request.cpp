#include "coll/request.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/at_place.hpp"
#include "core/collectives.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "scenario/language.hpp"
#include "scenario/limits.hpp"
#include "scenario/value.hpp"

namespace crosstalk::coll {
namespace {

using scenario::refuse;

/// Collectives are the kinds that can run in place. Their nccl-tests programs end in "_perf".
const KindSchema& find_collective(std::string_view typed, std::span<const KindSchema> kinds) {
  const std::string name = lower(typed.substr(0, typed.size() - (typed.ends_with("_perf") ? 5 : 0)));
  std::vector<std::string_view> known;
  for (const KindSchema& kind : kinds) {
    if (scenario::find_key(kind.keys, "in_place") == nullptr) continue;
    if (kind.name == name) return kind;
    known.push_back(kind.name);
  }
  throw InputError(fmt::format("'{}' is not a collective: {}", typed, suggest(name, known)));
}

/// One choice of a key, or for "all" each of them.
std::vector<std::string> pick(const KindSchema& kind, std::string_view name, const std::string& typed) {
  Key key = *scenario::find_key(kind.keys, name);
  if (lower(typed) == "all") return {key.choices.begin(), key.choices.end()};
  key.choices.emplace_back("all");
  return {scenario::canonical(key, typed)};
}

void read_sizes(Request& request) {
  const Flags& flags = request.flags;
  request.min_bytes = at_place("-b", [&] { return parse_size(flags.min_bytes); });
  request.max_bytes = at_place("-e", [&] { return parse_size(flags.max_bytes); });
  request.step_bytes = at_place("-i", [&] { return parse_size(flags.step_bytes); });
  if (request.min_bytes > request.max_bytes) {
    refuse("-b", "{} is above the last size, {}: raise -e", flags.min_bytes, flags.max_bytes);
  }
  if (flags.step_factor > 1) {
    if (request.min_bytes == 0) refuse("-b", "a sweep by a factor must start above 0");
  } else if (request.step_bytes == 0) {
    refuse("-i", "the step must be above 0");
  } else if (2 * ((request.max_bytes - request.min_bytes) / request.step_bytes + 1) >
             scenario::limits::points) {
    refuse("-i", "steps of {} give more than the limit of {} points: raise it, or use -f 2", flags.step_bytes,
           scenario::limits::points);
  }
}

std::string parse_mask(std::string_view text) {
  const std::string digits = lower(text);
  const std::string split = fmt::format("and0x{}", digits.substr(digits.starts_with("0x") ? 2 : 0));
  try {
    parse_split(split);
  } catch (const InputError&) {
    throw InputError(fmt::format("'{}' is not a hexadecimal mask of at most 31 bits", text));
  }
  return split;
}

void read_variables(Request& request, const Environment& environment) {
  const auto read = [&](const char* name, const auto& store) {
    const char* value = environment(name);
    if (value != nullptr && !trim(value).empty()) at_place(name, [&] { store(trim(value)); });
  };
  read("NCCL_TESTS_SPLIT", [&](std::string_view text) {
    parse_split(text);
    request.split = text;
  });
  read("NCCL_TESTS_SPLIT_MASK", [&](std::string_view text) { request.split = parse_mask(text); });
  read("NCCL_TESTS_MIN_BW", [&](std::string_view text) { request.min_bandwidth = parse_number(text); });
  read("NCCL_TESTS_COMM_NRANKS", [&](std::string_view text) {
    if (parse_integer(text) > 1) throw InputError("Crosstalk needs MPI: unset it, and use mpirun or srun");
  });
  if (request.flags.name != "alltoallv") return;
  read("NCCL_TESTS_ALLTOALLV_SPREAD", [&](std::string_view text) {
    if (parse_number(text) != 0) {
      throw InputError("weighting by distance is not supported: use --skew, or a matrix file");
    }
  });
  read("NCCL_TESTS_ALLTOALLV_MATRIX_FILE", [&](std::string_view text) {
    if (request.min_bytes != request.max_bytes) throw InputError("a matrix needs -b equal to -e");
    request.matrix = text;
  });
  read("NCCL_TESTS_ALLTOALLV_MATRIX_SCALE", [&](std::string_view text) {
    if (parse_number(text) != 1) throw InputError("this is not supported: scale the numbers in the file");
  });
}

/// JSON's strings, and lists of them, are TOML too.
std::string toml(const nlohmann::json& value) { return json_text(value); }

std::string write_params(const Request& request, int ranks) {
  const Flags& flags = request.flags;
  std::string text = fmt::format("kind = {}\ntype = {}\n", toml(flags.name), toml(request.types));
  if (takes_reduction(flags.name)) text += fmt::format("reduction = {}\n", toml(request.reductions));
  if (takes_root(flags.name)) {
    const std::int64_t last = std::int64_t{ranks} * request.devices() - 1;
    if (request.root > last) refuse("-r", "there is no root {}: the last is {}", *request.root, last);
    text += request.root ? fmt::format("root = {}\n", *request.root)
                         : fmt::format("root = {{ from = 0, to = {}, step = 1 }}\n", last);
  }
  const bool by_factor = flags.step_factor > 1;
  return text + fmt::format("size = {{ from = {}, to = {}, {} = {} }}\nin_place = [false, true]\n",
                            request.min_bytes, request.max_bytes, by_factor ? "factor" : "step",
                            by_factor ? flags.step_factor : request.step_bytes);
}

std::string write_op(const Request& request) {
  // nccl-tests numbers these choices in the order that the keys list them.
  const auto choice = [&](std::string_view key, int number) {
    return scenario::find_key(request.kind->keys, key)->choices.at(number);
  };
  const Flags& flags = request.flags;
  std::string text = fmt::format(
      "name = {}\nkind = \"$kind\"\nlane = \"comm\"\ntype = \"$type\"\nsize = \"$size\"\n"
      "in_place = \"$in_place\"\nvia = {}\nsplit = {}\naggregate = {}\nregister = \"{}\"\ncta_policy = "
      "\"{}\"\n",
      toml(flags.name), toml(flags.via), toml(request.split), flags.aggregate,
      choice("register", flags.registration), choice("cta_policy", flags.cta_policy));
  if (takes_reduction(flags.name)) text += "reduction = \"$reduction\"\n";
  if (takes_root(flags.name)) text += "root = \"$root\"\n";
  if (flags.name != "alltoallv") return text;
  return text + (request.matrix.empty() ? fmt::format("skew = {}\n", toml(flags.skew))
                                        : fmt::format("matrix = {}\n", toml(request.matrix)));
}

}  // namespace

Request check_request(Flags flags, const Environment& environment, std::span<const KindSchema> kinds) {
  const KindSchema& kind = find_collective(flags.name, kinds);
  flags.name = kind.name;
  Request request{.flags = flags, .kind = &kind};
  request.types = at_place("-d", [&] { return pick(kind, "type", flags.type); });
  request.reductions = at_place("-o (the reduction; --output names the folder)",
                                [&] { return pick(kind, "reduction", flags.reduction); });
  request.root = lower(flags.root) == "all" ? -1 : at_place("-r", [&] { return parse_integer(flags.root); });
  if (request.root < -1) refuse("-r", "a root is 0 or more, or -1 or 'all' for each in turn");
  if (request.root == -1) request.root.reset();
  const std::int64_t most = scenario::find_key(scenario::measure_keys(), "devices")->max;
  if (request.devices() > most) {
    refuse("-t", "with -g that is {} GPUs, and a rank can have {}: start more ranks", request.devices(),
           most);
  }
  at_place("--budget", [&] { return parse_duration(flags.budget); });
  if (at_place("--skew", [&] { return parse_percent(flags.skew); }) > 0 && kind.name != "alltoallv") {
    refuse("--skew", "only alltoallv has unequal shares");
  }
  read_sizes(request);
  read_variables(request, environment);
  return request;
}

scenario::Source write_scenario(const Request& request, int ranks) {
  const Flags& flags = request.flags;
  const std::string measure = fmt::format(
      "batch = {}\nwarmup = {}\nverify = {}\npacing = \"{}\"\ngraph = {}\ndevices = {}\nthreads = \"{}\"\n"
      "devices_per_thread = {}\nbudget = {}\nsamples = 0\ntrace_every = 3\n",
      flags.iterations, flags.warmup, flags.check > 0, flags.blocking > 0 ? "isolated" : "joined",
      flags.graph > 0, request.devices(), flags.threads > 1 ? "per-device" : "one",
      flags.threads > 1 ? flags.gpus : 1, toml(flags.budget));
  return {"coll", "coll",
          fmt::format("format = 1\ntitle = \"{} as nccl-tests sweeps it\"\n\n[params]\n{}\n[measure]\n{}\n"
                      "[lane.comm]\nstream = \"{}\"\n\n[[op]]\n{}",
                      flags.name, write_params(request, ranks), measure,
                      flags.null_stream > 0 ? "legacy" : "non-blocking", write_op(request))};
}

}  // namespace crosstalk::coll
