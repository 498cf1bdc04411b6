#include "trace/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <ctime>
#include <system_error>

#include "core/error.hpp"

namespace crosstalk::trace {
namespace {

/// A running job takes turns with two copies, and some file systems keep times to the second. So only after
/// this long does an unfinished file that looks the same count as the same.
constexpr std::time_t settled_after_s = 60;

/// Tells a file from one that has replaced it, and from itself after a change.
struct Stamp {
  ino_t inode = 0;
  off_t bytes = 0;
  std::time_t written_s = 0;
  std::int64_t written_ns = 0;

  bool operator==(const Stamp&) const = default;
};

Stamp stamp_of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw h5::Error(std::generic_category().message(errno));
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

/// Where locks work, this keeps a running job from reusing the file as its second copy while we read.
void hold(int descriptor) { flock(descriptor, LOCK_SH | LOCK_NB); }

Header read_header(hid_t file, const std::filesystem::path& path) {
  if (h5::check(H5Aexists(file, "format_version"), "format_version") == 0) {
    throw InputError(fmt::format("{}: this HDF5 file is not a Crosstalk trace", path.string()));
  }
  const int version = h5::integer_attribute(file, "format_version");
  if (version > format_version) {
    throw InputError(
        fmt::format("{}: the trace has format {}, and this program reads up to {}; use a newer one",
                    path.string(), version, format_version));
  }
  Header header{.run_id = h5::text_attribute(file, "run_id"),
                .rank = h5::integer_attribute(file, "rank"),
                .world_size = h5::integer_attribute(file, "world_size"),
                .host = h5::text_attribute(file, "host"),
                .backend = h5::text_attribute(file, "backend"),
                .complete = h5::integer_attribute(file, "complete") != 0};
  if (version < 1 || header.rank < 0 || header.rank >= header.world_size || header.world_size > most_ranks) {
    throw h5::Error(fmt::format("format {}, rank {} of {}", version, header.rank, header.world_size));
  }
  return header;
}

/// Versions of HDF5 disagree on whether a chunk's address counts it.
bool has_user_block(hid_t file) {
  hsize_t bytes = 0;
  h5::check(H5Pget_userblock(h5::own(H5Fget_create_plist(file), "").get(), &bytes), "");
  return bytes > 0;
}

}  // namespace

struct Catalog::Contents {
  Stamp stamp;
  Header header;
  bool settled = false;
  bool user_block = false;
  std::map<Source::Name, Shape> shapes;
};

Source::Source(std::filesystem::path path, std::shared_ptr<Catalog> catalog)
    : path_(std::move(path)), catalog_(std::move(catalog)) {
  if (catalog_) {
    const std::scoped_lock lock(catalog_->mutex_);
    known_ = std::move(catalog_->contents_);
  }
  if (!known_ || !reopen()) open_afresh();
}

Source::~Source() {
  if (!catalog_ || !known_->settled) return;
  const std::scoped_lock lock(catalog_->mutex_);
  catalog_->contents_ = std::move(known_);
}

const Header& Source::header() const { return known_->header; }
std::uint64_t Source::bytes() const { return static_cast<std::uint64_t>(known_->stamp.bytes); }

bool Source::reopen() {
  descriptor_.reset(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor_) return false;
  hold(descriptor_.get());
  return stamp_of(descriptor_.get()) == known_->stamp;
}

void Source::open_afresh() {
  // HDF5 would wait for ever on a pipe.
  if (std::error_code error; std::filesystem::file_size(path_, error) == static_cast<std::uintmax_t>(-1)) {
    throw InputError(fmt::format("{}: cannot read it: {}", path_.string(), error.message()));
  }
  const auto held = h5::lock();
  descriptor_.reset(fcntl(open_in_library(), F_DUPFD_CLOEXEC, 0));
  hold(descriptor_.get());
  known_ = std::make_shared<Catalog::Contents>();
  known_->stamp = stamp_of(descriptor_.get());
  known_->header = read_header(file_.get(), path_);
  known_->settled = known_->header.complete || std::time(nullptr) - known_->stamp.written_s > settled_after_s;
  known_->user_block = has_user_block(file_.get());
}

int Source::open_in_library() {
  try {
    file_ = h5::own(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, h5::file_access()), "");
  } catch (const h5::Error& cause) {
    throw InputError(fmt::format("{}: cannot open it as a trace: {}", path_.string(), cause.what()));
  }
  void* descriptor = nullptr;
  h5::check(H5Fget_vfd_handle(file_.get(), H5P_DEFAULT, &descriptor), "");
  return *static_cast<int*>(descriptor);
}

hid_t Source::file() {
  if (!file_ && stamp_of(open_in_library()) != known_->stamp) {
    file_.reset();
    throw InputError(fmt::format("{}: it was replaced while it was being read; try again", path_.string()));
  }
  return file_.get();
}

Column& Source::column(std::string_view table, std::string_view name, h5::Type type) {
  const Name key(table, name);
  if (const auto found = columns_.find(key); found != columns_.end()) return found->second;
  const Origin origin{[this] { return file(); }, &codec_, known_->user_block ? -1 : descriptor_.get()};
  Shape& shape = known_->shapes[key];
  if (shape.width == 0 && turn_ != nullptr && !turn_->owns_lock()) *turn_ = h5::lock();
  Column& added =
      columns_.try_emplace(key, origin, fmt::format("/{}/{}", table, name), type, shape).first->second;
  if (shape.width == 0) shape = added.shape();
  return added;
}

void Source::in_one_turn(const std::function<void()>& ask) {
  std::unique_lock<std::recursive_mutex> turn;
  constexpr auto forget = [](Source* source) { source->turn_ = nullptr; };
  const Handle<Source*, forget> during(this);
  turn_ = &turn;
  ask();
}

}  // namespace crosstalk::trace
