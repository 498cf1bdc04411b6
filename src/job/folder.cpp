#include "job/folder.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <random>

#include "job/inquest.hpp"
#include "trace/writer.hpp"

namespace crosstalk::job {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, std::error_code cause) {
  throw RunError(
      fmt::format("cannot write to {}: {}. Choose another folder with -o.", path.string(), cause.message()));
}

std::error_code last_error() { return {errno, std::generic_category()}; }

bool holds_traces(const fs::path& folder) {
  return std::ranges::any_of(fs::directory_iterator(folder), trace::is_rank_file);
}

[[noreturn]] void refuse_used_folder(const fs::path& folder) {
  throw InputError(
      fmt::format("{} already holds a run. Choose another folder with --output. 'crosstalk run' can also "
                  "continue its own runs, with --resume.",
                  folder.string()));
}

fs::path make_fresh_folder() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  const std::string stem = fmt::format("crosstalk-run-{:%Y%m%d-%H%M%S}", local);
  for (int attempt = 1;; ++attempt) {
    fs::path folder = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
    if (mkdir(folder.c_str(), 0777) == 0) return folder;
    if (errno != EEXIST) cannot_write(folder, last_error());
  }
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder, std::string launch, int rank, bool resume)
    : path_(folder / "run.lock"), launch_(std::move(launch)) {
  if (holder() >= 0) return;
  std::error_code error;
  if (fs::create_directories(folder, error); error) cannot_write(folder, error);
  take(resume);
  if (!file_) return;
  try {
    // Only now: a job that has just ended has published before it unlocked.
    if (!resume && holds_traces(folder)) refuse_used_folder(folder);
    const std::string line = fmt::format("{} {}\n", launch_, rank);
    if (ftruncate(file_.get(), 0) != 0 || write(file_.get(), line.data(), line.size()) != std::ssize(line) ||
        fsync(file_.get()) != 0) {
      cannot_write(path_, last_error());
    }
    if (resume) Inquest::remove_old(folder);
  } catch (...) {
    give_up();
    throw;
  }
}

FolderLock::~FolderLock() { give_up(); }

void FolderLock::take(bool resume) {
  const int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | (resume ? 0 : O_EXCL);
  file_.reset(open(path_.c_str(), flags, 0666));
  if (!file_) {
    if (errno != EEXIST) cannot_write(path_.parent_path(), last_error());
    return;
  }
  const bool held = flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat status{};
  const bool removed = fstat(file_.get(), &status) != 0 || status.st_nlink == 0;
  if (held || removed) file_.reset();
}

void FolderLock::give_up() {
  if (file_) unlink(path_.c_str());
  file_.reset();
}

int FolderLock::holder() const {
  std::ifstream file(path_);
  std::string launch;
  int rank = -1;
  return file >> launch >> rank && launch == launch_ ? rank : -1;
}

OutputFolder::OutputFolder(const cluster::World& world, const fs::path& wanted, bool resume)
    : path_(wanted), launch_id_(world.broadcast(random_id())) {
  int holder = -1;
  const auto find_holder = [&] {
    holder = lock_->holder();
    if (holder >= 0) return;
    if (!resume && holds_traces(path_)) refuse_used_folder(path_);
    throw InputError(
        fmt::format("{} is in use by another job. Choose another folder with --output.{}", path_.string(),
                    resume ? "" : " If that job is gone, delete " + lock_->path().string() + "."));
  };
  // Rank 0 goes first, so that of two racing jobs one gets everything.
  world.together([&] {
    if (!world.is_root()) return;
    if (path_.empty()) path_ = make_fresh_folder();
    lock_.emplace(path_, launch_id_, 0, resume);
    find_holder();
  });
  if (const std::string chosen = world.broadcast(path_.string()); path_.empty()) path_ = chosen;
  world.together([&] {
    if (!lock_) lock_.emplace(path_, launch_id_, world.rank(), resume);
  });
  world.together(find_holder);
  const std::vector<int> holders = world.all_gather(holder);
  for (int rank = 0; rank < world.size(); ++rank) {
    if (holders[rank] == holder) companions_.push_back(rank);
  }
}

}  // namespace crosstalk::job
