#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "analysis/import/collective.hpp"

namespace crosstalk::logs {

struct Imported {
  std::size_t logs = 0;
  std::size_t tests = 0;
  std::size_t points = 0;
  std::size_t failed_tests = 0;
  int ranks = 0;
  std::vector<std::string> notes;  // files passed over, failed tests, and what was deduced
};

/// Writes the nccl-tests logs at `paths`, which are files or folders, as one run in `folder`, or writes
/// nothing. Throws InputError for a log that cannot be read as it stands, and for a folder that already holds
/// a run.
Imported import_logs(const std::vector<std::filesystem::path>& paths, const std::filesystem::path& folder,
                     const Hints& hints = {});

}  // namespace crosstalk::logs
