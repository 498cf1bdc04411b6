// Reads what nccl-tests prints, amid whatever the launcher, NCCL and the job script print around it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/import/flags.hpp"
#include "analysis/import/log.hpp"
#include "analysis/import/stray_errors.hpp"
#include "analysis/import/stray_gpus.hpp"
#include "analysis/import/table.hpp"
#include "core/error.hpp"
#include "core/nccl_version.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::logs {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::size_t longest_line = 4096;  // nccl-tests prints none near this long
constexpr std::size_t longest_message = 200;

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  std::vector<std::string_view> words;
  words.reserve(16);
  for (std::size_t begin = text.find_first_not_of(blanks); begin != nowhere;) {
    const std::size_t end = text.find_first_of(blanks, begin);
    words.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(blanks, end);
  }
  return words;
}

/// The text after the first `key`, or none.
std::optional<std::string_view> after(std::string_view text, std::string_view key) {
  const std::size_t found = text.find(key);
  return found == nowhere ? std::nullopt : std::optional(trim(text.substr(found + key.size())));
}

std::string_view first_word(std::string_view text) { return text.substr(0, text.find_first_of(" \t")); }

std::optional<std::int64_t> number_after(std::string_view text, std::string_view key) {
  return read_integer<std::int64_t>(first_word(after(text, key).value_or("")));
}

/// "Rank 0 [Group 0] Pid 7 on HOST device 0 [PCI] MODEL".
std::optional<std::pair<int, Gpu>> read_gpu(Words words) {
  const auto on = static_cast<std::size_t>(std::ranges::find(words, "on") - words.begin());
  if (on < 2 || on + 4 >= words.size() || words[on + 2] != "device") return {};
  const auto rank = read_integer<int>(words[1]);
  const auto device = read_integer<int>(words[on + 3]);
  if (!rank || !device || *rank < 0) return {};
  if (*rank >= most_ranks)
    throw InputError(fmt::format("rank {} is past the limit of {}", *rank, most_ranks));
  const std::string_view pci = words[on + 4];
  return std::pair(*rank, Gpu{.group = words[2] == "Group" ? read_integer<int>(words[3]).value_or(0) : 0,
                              .host = std::string(words[on + 1]),
                              .device = *device,
                              .pci = std::string(pci.substr(1, pci.size() - 2)),
                              .model = fmt::to_string(fmt::join(words.subspan(on + 5), " "))});
}

/// The words from the first figure on, if they could be the half of a row.
Words figures_in(Words line) {
  const Words rest(std::ranges::find_if(line, [](auto word) { return read_figure(word).has_value(); }),
                   line.end());
  return rest.size() >= 4 && read_figure(rest[1]) && read_figure(rest[2]) ? rest : Words();
}

class TextReader {
 public:
  void read(std::string_view line, std::size_t number) {
    number_ = number;
    line = without_messages(line);
    const std::size_t hash = line.find('#');
    if (hash == nowhere) return read_plain(line);
    // A comment can come in the middle of a row.
    const bool in_row = table_ && read_row(words_of(line.substr(0, hash)));
    if (!read_comment(trim(line.substr(hash + 1))) && !in_row) read_plain(line);
  }

  std::vector<Test> take() {
    if (second_footer_ > 0) {
      throw InputError(fmt::format(
          "the test of line {} ends twice, as when several copies print at once; give each its own file",
          second_footer_));
    }
    // A pasted log may hold no more than some rank's GPU and its error.
    if (tests_.empty() && strays_.failed()) test_with(Part::gpus);
    if (part_ == Part::gpus) strays_.take_back(tests_);
    strays_.settle_all(tests_);
    settle_errors(errors_, tests_);
    return std::move(tests_);
  }

 private:
  /// The parts of a test's output, in the order in which they come. Logs may lack any of them.
  enum class Part { version, name, options, gpus, table, footer };

  /// The test that `part` belongs to: a part that does not follow the previous one starts another.
  Test& test_with(Part part) {
    if (tests_.empty() || part <= part_) {
      if (tests_.size() == most_points) throw InputError(fmt::format("more than {} tests", most_points));
      tests_.push_back({.line = number_, .echoed = std::exchange(command_, {})});
      if (tests_.size() == 1 && !early_version_.empty()) tests_.back().versions["nccl"] = early_version_;
      table_.reset();
      row_.clear();
      recounting_ = false;
    }
    strays_.settle(tests_);
    part_ = part;
    return tests_.back();
  }

  bool read_comment(std::string_view text) {
    const auto words = words_of(text);
    if (words.empty()) return false;
    if (text.starts_with("nccl-tests version") && words.size() > 2) {
      auto& versions = test_with(Part::version).versions;
      versions["nccl-tests"] = words[2];
      if (const auto code = number_after(text, "nccl-library=")) versions["nccl"] = nccl_version_text(*code);
    } else if (const auto name = after(text, "Collective test starting:")) {
      test_with(Part::name).kind = program_kind(*name);
    } else if (words[0] == "nThread") {
      read_options(text);
    } else if ((text.starts_with("Blocking Enabled") || text.starts_with("Isolated:")) && !tests_.empty()) {
      tests_.back().options.blocking = true;
      if (text.contains("no barrier")) add_flag(tests_.back(), 'z', 2);
      if (text.contains("excludes barrier")) add_flag(tests_.back(), 'z', 3);
    } else if (const auto skew = after(text, "Shares have a skew of"); skew && !tests_.empty()) {
      const double share = parse_percent(skew->substr(0, skew->find(';')));
      tests_.back().skew = share;
      if (share > 0) tests_.back().flags.insert(fmt::format("skew:{:g}%", 100 * share));
    } else if (const auto gpu = words[0] == "Rank" ? read_gpu(words) : std::nullopt) {
      add_gpu(gpu->first, gpu->second);
    } else if (const auto table = Table::from_header(words)) {
      Test& test = test_with(Part::table);
      test.old_layout = table->old_layout();
      test.cpu_time = table->cpu_time();
      table_ = table;
    } else {
      return !tests_.empty() && read_footer(text);
    }
    return true;
  }

  void add_gpu(int rank, const Gpu& gpu) {
    hosts_.emplace(short_host(gpu.host));
    const bool listing = !tests_.empty() && part_ == Part::gpus && tests_.back().failure.empty();
    const bool repeats = listing && tests_.back().gpus.contains(rank);
    recounting_ = recounting_ || (repeats && rank == 0);
    // Rank 0 prints the rest of a test, so only its line is sure to come in its place.
    if (rank > 0 && (!listing || (repeats && !recounting_))) return strays_.add(tests_.size(), rank, gpu);
    Test& test = listing ? tests_.back() : test_with(Part::gpus);
    if (repeats) rank = test.gpus.rbegin()->first + 1;
    if (rank >= most_ranks) throw InputError(fmt::format("more than {} ranks", most_ranks));
    test.gpus[rank] = gpu;
  }

  void read_options(std::string_view text) {
    Test& test = test_with(Part::options);
    add_flag(test, 'u', number_after(text, "unalign:").value_or(0));
    const auto count = [&](std::string_view key) {
      return std::clamp<std::int64_t>(number_after(text, key).value_or(1), 1, most_ranks);
    };
    test.process_gpus = count("nThread") * count("nGpus");
    auto& options = test.options;
    if (const auto value = number_after(text, "minBytes")) options.first = *value;
    const std::string_view step = first_word(after(text, "step:").value_or(""));
    if (const auto value = read_integer<std::int64_t>(step.substr(0, step.find('(')))) {
      (step.ends_with("(factor)") ? options.factor : options.step) = *value;
    }
    const std::string_view timed = after(text, "warmup iters:").value_or("");
    if (const auto value = number_after(timed, "iters:")) options.iterations = *value;
    if (const auto value = number_after(timed, "agg iters:")) options.aggregate = *value;
    if (const auto value = number_after(timed, "graph:")) options.graph = *value;
  }

  bool read_footer(std::string_view text) {
    if (text.starts_with("Out of bounds values")) {
      strays_.settle(tests_);
      require_whole_row();
      if (part_ == Part::footer) second_footer_ = tests_.back().line;
      const std::int64_t count = number_after(text, ":").value_or(0);
      tests_.back().failed_checks = std::max<std::int64_t>(count, text.ends_with("FAILED") ? 1 : 0);
      part_ = Part::footer;
      table_.reset();
    } else if (text == "Transport: mpi" || text == "Transport: p2p") {
      tests_.back().via = text.substr(text.find(' ') + 1);
    } else if (text.starts_with("Avg bus bandwidth") && text.ends_with("FAILED")) {
      keep_first(tests_.back().failure, below_minimum);
    } else if (const auto name = after(text, "Collective test concluded:")) {
      if (tests_.back().kind.empty()) tests_.back().kind = program_kind(*name);
    } else {
      return false;
    }
    return true;
  }

  void read_plain(std::string_view line) {
    if (table_ && read_row(words_of(line))) return;
    if (std::string kind = program_kind(line); !kind.empty() && (tests_.empty() || part_ == Part::footer)) {
      command_ = std::move(kind);
    }
  }

  /// nccl-tests prints a row in three pieces, and other output can come between them.
  bool read_row(Words line) {
    Words piece = table_->row_in(line);
    if (!piece.empty()) {
      strays_.settle(tests_);
      require_whole_row();
      row_.clear();
      row_line_ = number_;
    } else if (!row_.empty()) {
      piece = figures_in(line);
    }
    if (piece.empty()) return false;
    while (!piece.empty()) piece = figures_in(add_to_row(piece));
    if (const auto halves = table_->read(row_)) {
      results_ += halves->size();
      if (results_ > most_points) throw InputError(fmt::format("more than {} results", most_points));
      std::ranges::copy(*halves, std::back_inserter(tests_.back().results));
      row_.clear();
    }
    return true;
  }

  /// Adds the words before a bracket, with which tags and time stamps start, and returns those after it.
  Words add_to_row(Words piece) {
    for (; !piece.empty(); piece = piece.subspan(1)) {
      // The row's own tag may touch its size.
      const std::size_t bracket = row_.empty() ? nowhere : piece[0].find('[');
      if (bracket > 0) row_.push_back(piece[0].substr(0, bracket));
      if (bracket != nowhere) return piece.subspan(1);
    }
    return piece;
  }

  /// Only the row at which a test died may be cut short.
  void require_whole_row() const {
    if (row_.empty() || !tests_.back().failure.empty()) return;
    throw InputError(fmt::format("the row of line {} has too few columns", row_line_));
  }

  /// Notes what NCCL and the test's error handler say, and returns what came before it on the line.
  std::string_view without_messages(std::string_view line) {
    if (const std::size_t at = line.find("NCCL version "); at != nowhere) {
      const std::string_view build = first_word(after(line, "NCCL version ").value_or(""));
      const std::string_view version = build.substr(0, build.find('+'));
      if (tests_.empty()) {
        early_version_ = version;
      } else {
        tests_.back().versions.try_emplace("nccl", version);
      }
      if (line.find(" NCCL INFO ") == nowhere) return line.substr(0, at);
    }
    for (const std::string_view level : {"] NCCL INFO ", " NCCL WARN ", " NCCL TRACE "}) {
      if (line.find(level) == nowhere) continue;
      return table_ ? before_host(line.substr(0, line.rfind(" [", line.find(level))), 2) : std::string_view();
    }
    const std::size_t at = line.find(": Test ");
    if (at == nowhere || (line.find("failure", at) == nowhere && line.find("timeout", at) == nowhere))
      return line;
    const std::string_view before = before_host(line.substr(0, at), 0);
    fail(trim(line.substr(before.size())));
    return before;
  }

  /// `text` without the host that ends it, which has `numbers` fields after it, as in "node1:812:812".
  [[nodiscard]] std::string_view before_host(std::string_view text, int numbers) const {
    for (int i = 0; i < numbers; ++i) text = text.substr(0, text.rfind(':'));
    // The host may touch the last word of a row. Where it is unknown, that word can only be a number.
    const std::size_t word = text.find_last_of(" \t:") + 1;
    if (!table_ || words_of(text).size() < 3) return text.substr(0, word);
    for (std::size_t begin = word; begin < text.size(); ++begin) {
      if (hosts_.contains(text.substr(begin))) return text.substr(0, begin);
    }
    return text.substr(0, text.find_first_not_of("-0123456789", word));
  }

  void fail(std::string_view message) {
    message = message.substr(0, longest_message);
    if (strays_.fail(tests_.size(), message)) return;
    const bool between =
        tests_.empty() || (tests_.back().failed_checks == 0 && tests_.back().failure.empty());
    if (!between) return keep_first(tests_.back().failure, message);
    errors_.try_emplace(tests_.size(), Test{.line = number_, .failure = std::string(message)});
  }

  std::vector<Test> tests_;
  StrayGpus strays_;
  StrayErrors errors_;
  std::string early_version_;      // of NCCL, from before the first test
  std::size_t second_footer_ = 0;  // the line of a test that has one
  Part part_ = Part::version;
  bool recounting_ = false;  // the list has begun again from 0, as when each group counts for itself
  std::optional<Table> table_;
  std::vector<std::string_view> row_;  // the pieces so far
  std::size_t row_line_ = 0;
  std::size_t number_ = 0;
  std::size_t results_ = 0;
  std::string command_;  // the collective of a command line that was echoed before its test
  std::set<std::string, std::less<>> hosts_;
};

}  // namespace

std::vector<Test> read_text_log(std::string_view text, const std::string& name) {
  TextReader reader;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    try {
      reader.read(text.substr(0, std::min(end, longest_line)), number);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}; mend or remove the line", name, number, error.what()));
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  try {
    return reader.take();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace crosstalk::logs
