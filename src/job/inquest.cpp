#include "job/inquest.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <thread>

#include "core/json_text.hpp"

namespace crosstalk::trace {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stall, cause, phase, sequence, point, label, op, iteration, message,
                                   op_index)
}  // namespace crosstalk::trace

namespace crosstalk::job {
namespace {

constexpr std::string_view inquest_prefix = ".ending-";
constexpr const char* report_name = "report";
constexpr Duration inquest_poll = std::chrono::milliseconds(40);

std::string note_name(int rank) { return fmt::format("{}.json", rank); }
std::string saved_name(int rank) { return fmt::format("{}.saved", rank); }

/// One listing, which also refreshes what a network file system has cached.
std::set<std::string> names_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.insert(entry->path().filename().string());
  }
  return names;
}

std::optional<trace::Stall> read_note(const std::filesystem::path& path) {
  try {
    return nlohmann::json::parse(std::ifstream(path)).get<trace::Stall>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;  // half written: it is read again
  }
}

}  // namespace

Inquest::Inquest(const std::filesystem::path& output, const std::string& launch)
    : folder_(output / (std::string(inquest_prefix) + launch)) {}

void Inquest::remove_old(const std::filesystem::path& output) {
  std::error_code ignored;
  for (const std::string& name : names_in(output)) {
    if (name.starts_with(inquest_prefix)) std::filesystem::remove_all(output / name, ignored);
  }
}

bool Inquest::has(const std::string& name) const {
  std::error_code ignored;
  return std::filesystem::exists(folder_ / name, ignored);
}

bool Inquest::put(const std::string& name, const std::string& content) const {
  std::ofstream file(folder_ / name);
  return static_cast<bool>(file << content << std::flush);
}

bool Inquest::is_open() const { return has("."); }

Inquest::Role Inquest::attend(int rank, const trace::Stall& stall) const {
  const bool first = mkdir(folder_.c_str(), 0777) == 0;
  if (has(report_name)) return Role::too_late;
  const std::string note = json_text(nlohmann::json(stall));
  if (!put(note_name(rank), note)) return Role::impossible;
  return first ? Role::chair : Role::witness;
}

void Inquest::confirm_saved(int rank) const { static_cast<void>(put(saved_name(rank), "")); }

void Inquest::hear(std::vector<trace::Witness>& witnesses, Duration patience, Duration limit) const {
  for (const std::int64_t start_ns = now_ns();; std::this_thread::sleep_for(inquest_poll)) {
    const std::set<std::string> names = names_in(folder_);
    bool absent = false;
    bool saving = false;
    for (trace::Witness& witness : witnesses) {
      const std::string note = note_name(witness.rank);
      if (!witness.stall && names.contains(note)) witness.stall = read_note(folder_ / note);
      absent = absent || !witness.stall;
      saving = saving || (witness.stall && !names.contains(saved_name(witness.rank)));
    }
    if (since(start_ns) >= (saving ? limit : absent ? patience : Duration{})) return;
  }
}

void Inquest::close(const std::string& report) const { static_cast<void>(put(report_name, report + "\n")); }

void Inquest::wait_until_closed(Duration limit) const {
  // The pauses grow, because thousands of ranks may be asking one file server.
  const std::int64_t start_ns = now_ns();
  while (!has(report_name) && since(start_ns) < limit)
    std::this_thread::sleep_for(inquest_poll + since(start_ns) / 4);
}

}  // namespace crosstalk::job
