#include "trace/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.hpp"

namespace crosstalk::trace {
namespace {

[[noreturn]] void cannot_read(const std::filesystem::path& path, int error) {
  throw InputError(
      fmt::format("{}: cannot read it: {}", path.string(), std::generic_category().message(error)));
}

int open_to_read(const std::filesystem::path& path) {
  // O_NONBLOCK, or a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) cannot_read(path, errno);
  // Where locks work, this keeps a running job from reusing the file as its second copy while we read.
  flock(descriptor, LOCK_SH | LOCK_NB);
  return descriptor;
}

struct stat regular_file(const std::filesystem::path& path, int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) cannot_read(path, errno);
  if (!S_ISREG(status.st_mode)) cannot_read(path, S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP);
  return status;
}

}  // namespace

Source::Source(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open_to_read(path_)),
      bytes_(static_cast<std::uint64_t>(regular_file(path_, descriptor_.get()).st_size)),
      direct_(descriptor_.get(), bytes_) {}

hid_t Source::library() {
  if (library_) return library_.get();
  const auto held = h5::lock();
  h5::Id file;
  try {
    file = h5::own(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, h5::file_access().get()), "");
  } catch (const h5::Error& cause) {
    throw InputError(fmt::format("{}: cannot open it as a trace: {}", path_.string(), cause.what()));
  }
  void* descriptor = nullptr;
  h5::check(H5Fget_vfd_handle(file.get(), H5P_DEFAULT, &descriptor), "");
  if (regular_file(path_, *static_cast<int*>(descriptor)).st_ino !=
      regular_file(path_, descriptor_.get()).st_ino) {
    throw InputError(fmt::format("{}: it was replaced while it was being read; try again", path_.string()));
  }
  library_ = std::move(file);
  return library_.get();
}

bool Source::has(const char* name) {
  if (direct_.integer(name)) return true;
  const auto held = h5::lock();
  return h5::check(H5Aexists(library(), name), name) > 0;
}

std::int32_t Source::integer(const char* name) {
  if (const auto value = direct_.integer(name)) return *value;
  const auto held = h5::lock();
  return h5::integer_attribute(library(), name);
}

std::string Source::text(const char* name) {
  if (const auto value = direct_.text(name)) return *value;
  const auto held = h5::lock();
  return h5::text_attribute(library(), name);
}

}  // namespace crosstalk::trace
