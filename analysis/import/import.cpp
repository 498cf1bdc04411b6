#include "analysis/import/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>
#include <span>

#include "analysis/import/archive.hpp"
#include "core/error.hpp"
#include "core/handle.hpp"
#include "core/text.hpp"
#include "trace/writer.hpp"

namespace crosstalk::logs {
namespace {

namespace fs = std::filesystem;

struct Source {
  fs::path path;
  bool named = false;  // by the user, who would not want it passed over
};

/// Each file once: those of a folder in the order of their names, without hidden ones.
std::vector<Source> find_sources(const std::vector<fs::path>& paths) {
  std::vector<Source> sources;
  std::set<fs::path> seen;
  const auto add = [&](const fs::path& path, bool named) {
    std::error_code error;  // a pipe has no canonical path
    const fs::path canonical = fs::canonical(path, error);
    if (error || seen.insert(canonical).second) sources.push_back({path, named});
  };
  for (const fs::path& path : paths) {
    if (!fs::is_directory(path)) {
      add(path, true);
      continue;
    }
    std::set<fs::path> files;
    for (auto entry = fs::recursive_directory_iterator(path); entry != end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        files.insert(entry->path());
      }
    }
    for (const fs::path& file : files) add(file, false);
  }
  return sources;
}

struct Log {
  fs::path path;
  std::vector<Test> tests;
};

std::vector<Log> read_logs(const std::vector<fs::path>& paths, std::vector<std::string>& notes) {
  std::vector<Log> logs;
  std::size_t results = 0;
  for (const auto& [path, named] : find_sources(paths)) {
    const auto pass_over = [&, named = named](const std::string& why) {
      if (named) throw InputError(why);
      notes.push_back("passed over " + why);
    };
    std::string text;
    try {
      text = read_text_file(path, most_log_bytes);
    } catch (const InputError& error) {
      pass_over(error.what());
      continue;
    }
    std::vector<Test> tests = read_log(std::move(text), path);
    if (tests.empty()) {
      pass_over(path.string() +
                ": it holds no output of nccl-tests, whose table starts with '# size count type'");
      continue;
    }
    for (const Test& test : tests) results += test.results.size() + 1;
    if (results > 2 * most_points)
      throw InputError(fmt::format("more than {} results; import fewer logs at a time", most_points));
    logs.push_back({path, std::move(tests)});
  }
  if (logs.empty()) throw InputError(fmt::format("{}: no nccl-tests log is there", paths.front().string()));
  return logs;
}

/// Holds the files until all are written. Making it is also what keeps out a second import.
class Staging : Pinned {
 public:
  explicit Staging(const fs::path& folder) : folder_(folder), path_(folder / ".importing") {
    std::error_code error;
    fs::create_directories(folder, error);
    if (!error && !fs::create_directory(path_, error) && !error) {
      throw InputError(fmt::format("{}: another import is writing here; if none is, remove {}",
                                   folder.string(), path_.string()));
    }
    if (error) throw RunError(fmt::format("{}: {}", folder.string(), error.message()));
  }
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

  void require_no_run() const {
    for (const auto& entry : fs::directory_iterator(folder_)) {
      if (trace::is_rank_file(entry.path())) {
        throw InputError(fmt::format("{}: it already holds a run; give -o a new folder", folder_.string()));
      }
    }
  }

 private:
  fs::path folder_;
  fs::path path_;
};

void write_run(const Archive& archive, const fs::path& folder) {
  const Staging staging(folder);
  staging.require_no_run();
  std::random_device random;
  const std::string run_id = fmt::format("import-{:08x}{:08x}", random(), random());
  const auto of_rank = [&](int rank) {
    return std::pair(trace::Header{run_id, rank, archive.ranks(), archive.host(rank), "imported", true},
                     archive.own_rows(rank));
  };
  trace::write_similar_traces(staging.path(), archive.ranks(), archive.common_rows(), archive.own_columns(),
                              of_rank);
  staging.require_no_run();
  for (int rank = 0; rank < archive.ranks(); ++rank) {
    fs::rename(trace::rank_path(staging.path(), rank), trace::rank_path(folder, rank));
  }
}

/// Who ran a test and how, as far as its points' parameters do not say.
std::string circumstances_of(const Test& test) {
  const Options& options = test.options;
  std::string text = fmt::format("{} {} {} {}", test.via, options.graph, options.aggregate, options.blocking);
  for (const auto& [rank, gpu] : test.gpus) text += fmt::format(" {} {} {}", gpu.host, gpu.device, gpu.pci);
  return text;
}

/// For each test, the line of the first in the same circumstances; none if all are alike.
std::vector<std::size_t> telling_lines(const std::vector<Test>& tests) {
  std::map<std::string, std::size_t> firsts;
  std::vector<std::size_t> lines;
  lines.reserve(tests.size());
  for (const Test& test : tests)
    lines.push_back(firsts.try_emplace(circumstances_of(test), test.line).first->second);
  if (firsts.size() == 1) lines.clear();
  return lines;
}

void add_test(const Test& test, const fs::path& path, const std::string& name, const Hints& hints,
              Archive& archive, Imported& imported) {
  const std::string place = fmt::format("{}:{}", path.string(), test.line);
  const std::size_t first = archive.points().size();
  try {
    const Identity identity = identify(test, path, hints);
    archive.add(test, identity, name);
    if (!identity.note.empty()) imported.notes.push_back(fmt::format("{}: {}", place, identity.note));
    const auto added = std::span(archive.points()).subspan(first);
    if (const auto failed = std::ranges::find(added, "failed", &trace::Point::status);
        failed != added.end()) {
      ++imported.failed_tests;
      imported.notes.push_back(fmt::format("{}: {} failed: {}", place, identity.kind, failed->reason));
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
  ++imported.tests;
}

}  // namespace

Imported import_logs(const std::vector<fs::path>& paths, const fs::path& folder, const Hints& hints) {
  Imported imported;
  const std::vector<Log> logs = read_logs(paths, imported.notes);
  std::map<fs::path, int> namesakes;
  for (const Log& log : logs) ++namesakes[log.path.filename()];

  Archive archive;
  for (const auto& [path, tests] : logs) {
    const std::string name = (namesakes[path.filename()] == 1 ? path.filename() : path).string();
    const std::vector<std::size_t> lines = telling_lines(tests);
    for (std::size_t i = 0; i < tests.size(); ++i) {
      const std::string log =
          !lines.empty() ? fmt::format("{}:{}", name, lines[i]) : (logs.size() == 1 ? "" : name);
      add_test(tests[i], path, log, hints, archive, imported);
    }
  }
  write_run(archive, folder);
  imported.logs = logs.size();
  imported.points = archive.points().size();
  imported.ranks = archive.ranks();
  return imported;
}

}  // namespace crosstalk::logs
