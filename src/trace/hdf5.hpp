#pragma once

// What the writer and the reader need from HDF5's C API. Private to src/trace.

#include <hdf5.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/handle.hpp"

namespace crosstalk::trace::h5 {

/// The cause alone. Reader and Writer add the path, and throw it on as the error that suits them.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Hold it for every call: HDF5 is often built without thread safety. It may be taken again while held.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

herr_t release(hid_t id);
using Id = Handle<hid_t, release, H5I_INVALID_HID>;

/// Throws Error with `what` and the deepest cause on HDF5's error stack.
[[noreturn]] void fail(std::string_view what);

template <class Result>
Result check(Result result, std::string_view what) {
  if (result < 0) fail(what);
  return result;
}

inline Id own(hid_t id, std::string_view what) { return Id(check(id, what)); }

enum class Type : std::uint8_t { int32, uint32, int64, real, text };

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, std::int32_t>) {
    return Type::int32;
  } else if constexpr (std::is_same_v<T, std::uint32_t>) {
    return Type::uint32;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return Type::int64;
  } else if constexpr (std::is_same_v<T, double>) {
    return Type::real;
  } else {
    static_assert(std::is_same_v<T, std::string>);
    return Type::text;
  }
}

/// Of a number. It belongs to the library.
hid_t native(Type type);
/// UTF-8 padded with zeros. Text has a fixed width because HDF5 keeps no checksum of variable-length strings.
Id text_type(std::size_t width);

/// Access without HDF5's file locks, which some cluster file systems refuse. It lasts as long as the process.
hid_t file_access();

void write_attribute(hid_t file, const char* name, std::int32_t value);
void write_attribute(hid_t file, const char* name, const std::string& value);
std::int32_t integer_attribute(hid_t file, const char* name);
std::string text_attribute(hid_t file, const char* name);

}  // namespace crosstalk::trace::h5
