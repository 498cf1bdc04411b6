#include "analysis/compare/launches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "core/error.hpp"
#include "trace/writer.hpp"

namespace crosstalk::compare {

std::vector<analysis::Run> open_runs(std::span<const std::string> paths) {
  namespace fs = std::filesystem;
  const auto holds_trace = [](const fs::path& folder) {
    std::error_code unreadable;  // opening the run says why
    return std::ranges::any_of(fs::directory_iterator(folder, unreadable), trace::is_rank_file);
  };
  std::vector<analysis::Run> runs;
  for (const std::string& path : paths) {
    std::error_code error;
    if (fs::is_regular_file(path, error)) {
      throw InputError(
          fmt::format("{}: a run is a folder; for a log of nccl-tests, 'crosstalk import' makes one", path));
    }
    std::set<fs::path> folders;
    for (const auto& entry : fs::directory_iterator(path, error)) {
      if (entry.is_directory(error) && holds_trace(entry.path())) folders.insert(entry.path());
    }
    if (folders.empty() || holds_trace(path)) folders.insert(path);
    for (const fs::path& folder : folders) runs.emplace_back(folder);
  }
  return runs;
}

void require_distinct(std::span<const analysis::Run> launches) {
  std::map<std::string, const analysis::Run*> seen;
  for (const analysis::Run& run : launches) {
    if (const auto [first, added] = seen.try_emplace(run.run_id(), &run); !added) {
      throw InputError(fmt::format("{} and {} are the same run; give each launch once",
                                   first->second->folder().string(), run.folder().string()));
    }
  }
}

}  // namespace crosstalk::compare
