#pragma once

// What nccl-tests wrote, as it wrote it: the common result of reading its text and its JSON.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::logs {

constexpr std::int64_t most_log_bytes = std::int64_t{512} << 20;
constexpr int most_ranks = 65536;
constexpr std::size_t most_points = 1'000'000;
constexpr std::size_t most_rank_points = 100'000'000;  // every rank's file lists every point

constexpr std::string_view below_minimum = "the average bus bandwidth is below NCCL_TESTS_MIN_BW";

/// A printed number. The true one is within `error` of it.
struct Figure {
  double value = 0;
  double error = 0;
};

/// What -U reports, which is of a size's first call: one out of place.
struct Tuning {
  std::string implementation;
  std::string algorithm;
  std::string protocol;
  std::string channels;
};

/// Half of a table row: one size, in place or out of place.
struct Result {
  std::int64_t size = 0;
  std::int64_t count = 0;
  std::string type;
  std::string reduction;  // "" if the row has none
  int root = -1;
  bool in_place = false;
  bool timed = true;  // `crosstalk coll` prints N/A for what it could not measure
  Figure time_us;
  Figure algbw;
  Figure busbw;
  std::optional<double> check;  // wrong elements, or the largest error in old logs; none for N/A
  std::optional<Tuning> tuning;
};

struct Gpu {
  int group = 0;
  std::string host;
  int device = 0;
  std::string pci;
  std::string model;
};

/// Each has the value that stands for a log that does not give it.
struct Options {
  std::int64_t first = 0;  // size; the next is `factor` times as large, or larger by `step`
  std::int64_t factor = 0;
  std::int64_t step = 0;
  std::int64_t iterations = 0;
  std::int64_t aggregate = 1;
  std::int64_t graph = 0;
  bool blocking = false;
};

/// One start of one nccl-tests program.
struct Test {
  std::size_t line = 1;           // where it starts
  std::string kind;               // "" if the log does not name the program
  std::string echoed;             // the collective of a command line that was printed before the test
  std::string via = "nccl";       // `crosstalk coll` has others
  std::map<int, Gpu> gpus;        // by rank; pasted logs lack some or all
  std::int64_t process_gpus = 1;  // how many of them each process has
  int launched_ranks = 0;         // if the launcher's variables tell what the list does not
  Options options;
  std::set<std::string> flags;  // the others that change what a time means, as "-R2" or "spread:0.5"
  std::optional<double> skew;   // of an alltoallv that is known not to weight its shares by distance
  std::map<std::string, std::string> versions;
  std::map<std::string, std::string> environment;
  bool old_layout = false;  // it has an `error` column, not `#wrong`
  bool cpu_time = false;    // `time_us` is the time to enqueue, not to run
  std::vector<Result> results;
  std::optional<std::int64_t> failed_checks;  // from the footer; none if the test never reached it
  std::string failure;                        // the first error that it reported
};

/// The first error is the cause, and later ones follow from it.
inline void keep_first(std::string& failure, std::string_view message) {
  if (failure.empty()) failure = message;
}

// The readers throw InputError, naming `name` and the line. Text that holds no test gives none.
std::vector<Test> read_text_log(std::string_view text, const std::string& name);
std::vector<Test> read_json_log(std::string_view text, const std::string& name);

/// Either of the two, by its first character.
std::vector<Test> read_log(std::string text, const std::string& name);

/// A finite, non-negative decimal number that is all of `text`.
std::optional<Figure> read_figure(std::string_view text);
/// The collective of the last word such as "./build/all_reduce_perf" in `text`, or "".
std::string program_kind(std::string_view text);
/// The size of an element of an nccl-tests data type, or 0 for another word.
int element_size(std::string_view type);

}  // namespace crosstalk::logs
