#pragma once

#include <utility>

namespace crosstalk {

/// Move-only owner of a C library's handle. The result of `Release` is dropped: where it matters,
/// as for a written file, take the handle back with release() and check the call.
template <class T, auto Release, T Null = T{}>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T value) : value_(value) {}
  Handle(Handle&& other) noexcept : value_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { reset(); }

  [[nodiscard]] T get() const { return value_; }
  explicit operator bool() const { return value_ != Null; }
  T release() { return std::exchange(value_, Null); }
  void reset(T value = Null) {
    if (const T old = std::exchange(value_, value); old != Null) static_cast<void>(Release(old));
  }
  /// For calls that return the handle through a pointer.
  T* out() {
    reset();
    return &value_;
  }

 private:
  T value_ = Null;
};

/// Base of objects that others point to, so that they can be neither copied nor moved.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned& operator=(Pinned&&) = delete;
  ~Pinned() = default;
};

}  // namespace crosstalk
