#include "trace/hdf5.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace crosstalk::trace::h5 {
namespace {

constexpr std::size_t longest_attribute = 1 << 16;

/// HDF5 wraps a system error in a line of addresses and sizes.
std::string plain_cause(std::string_view description) {
  constexpr std::string_view mark = "error message = '";
  const std::size_t at = description.find(mark);
  if (at == std::string_view::npos) return std::string(description);
  description.remove_prefix(at + mark.size());
  return std::string(description.substr(0, description.find('\'')));
}

void write_scalar(hid_t file, const char* name, hid_t type, const void* value) {
  const Id space = own(H5Screate(H5S_SCALAR), name);
  const Id attribute = own(check(H5Aexists(file, name), name) > 0
                               ? H5Aopen(file, name, H5P_DEFAULT)
                               : H5Acreate2(file, name, type, space.get(), H5P_DEFAULT, H5P_DEFAULT),
                           name);
  check(H5Awrite(attribute.get(), type, value), name);
}

Id open_scalar(hid_t file, const char* name) {
  Id attribute = own(H5Aopen(file, name, H5P_DEFAULT), name);
  const Id space = own(H5Aget_space(attribute.get()), name);
  if (H5Sget_simple_extent_npoints(space.get()) != 1) throw Error(fmt::format("{} is not one value", name));
  return attribute;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  // Most turns take some 50 us, about what sleeping and waking would add to each.
  std::unique_lock held(mutex, std::defer_lock);
  for (int tries = 0; tries < 400 && !held.try_lock(); ++tries) std::this_thread::yield();
  if (!held) held.lock();
  [[maybe_unused]] thread_local const bool prepared = [] {
    // After a failed write, HDF5 1.10 crashes in its own clean-up at exit.
    H5dont_atexit();
    // Under the default limits, every file that is closed makes HDF5 give back all the blocks that it reuses.
    constexpr int kept = 4 << 20;
    H5set_free_list_limits(kept, kept, kept, kept, kept, kept);
    return H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
  }();
  return held;
}

herr_t release(hid_t id) {
  const auto held = lock();
  return H5Idec_ref(id);
}

void fail(std::string_view what) {
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* out) -> herr_t {
    auto& text = *static_cast<std::string*>(out);
    if (text.empty() && error->desc != nullptr) text = plain_cause(error->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  H5Eclear2(H5E_DEFAULT);
  throw Error(what.empty() ? cause : fmt::format("{}: {}", what, cause));
}

hid_t native(Type type) {
  switch (type) {
    case Type::int32: return H5T_NATIVE_INT32;
    case Type::uint32: return H5T_NATIVE_UINT32;
    case Type::int64: return H5T_NATIVE_INT64;
    default: return H5T_NATIVE_DOUBLE;
  }
}

Id text_type(std::size_t width) {
  Id type = own(H5Tcopy(H5T_C_S1), "text type");
  check(H5Tset_size(type.get(), width), "text type");
  check(H5Tset_strpad(type.get(), H5T_STR_NULLPAD), "text type");
  check(H5Tset_cset(type.get(), H5T_CSET_UTF8), "text type");
  return type;
}

hid_t file_access() {
  static const hid_t kept = [] {
    Id access = own(H5Pcreate(H5P_FILE_ACCESS), "file access");
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MAJOR == 1 && H5_VERS_MINOR == 10)
    check(H5Pset_file_locking(access.get(), false, true), "file access");
#endif
    // Chunks are read and written whole, so a cache of them would only cost time.
    check(H5Pset_cache(access.get(), 0, 0, 0, 0), "file access");
    // The format of 1.10 is the first with checksums on the index of chunks.
    check(H5Pset_libver_bounds(access.get(), H5F_LIBVER_V110, H5F_LIBVER_V110), "file access");
    return access.release();
  }();
  return kept;
}

void write_attribute(hid_t file, const char* name, std::int32_t value) {
  write_scalar(file, name, H5T_NATIVE_INT32, &value);
}

void write_attribute(hid_t file, const char* name, const std::string& value) {
  write_scalar(file, name, text_type(std::max<std::size_t>(value.size(), 1)).get(), value.c_str());
}

std::int32_t integer_attribute(hid_t file, const char* name) {
  std::int32_t value = 0;
  check(H5Aread(open_scalar(file, name).get(), H5T_NATIVE_INT32, &value), name);
  return value;
}

std::string text_attribute(hid_t file, const char* name) {
  const Id attribute = open_scalar(file, name);
  const Id type = own(H5Aget_type(attribute.get()), name);
  if (H5Tget_class(type.get()) != H5T_STRING || H5Tget_size(type.get()) > longest_attribute) {
    throw Error(fmt::format("{} is not a short text", name));
  }
  if (H5Tis_variable_str(type.get()) > 0) {
    Handle<char*, H5free_memory> text;
    check(H5Aread(attribute.get(), type.get(), static_cast<void*>(text.out())), name);
    return text ? text.get() : "";
  }
  std::string text(H5Tget_size(type.get()), '\0');
  check(H5Aread(attribute.get(), type.get(), text.data()), name);
  return text.substr(0, text.find('\0'));
}

}  // namespace crosstalk::trace::h5
