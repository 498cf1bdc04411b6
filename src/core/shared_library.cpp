#include "core/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <utility>

#include "core/error.hpp"

namespace crosstalk {

SharedLibrary::SharedLibrary(std::string file)
    : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_LAZY)) {
  if (handle_ == nullptr) {
    throw RunError(fmt::format("cannot load {}; add its folder to LD_LIBRARY_PATH ({})", file_, dlerror()));
  }
}

void* SharedLibrary::address(const char* name) const { return dlsym(handle_, name); }

void* SharedLibrary::required(const char* name) const {
  void* found = address(name);
  if (found == nullptr) throw RunError(fmt::format("{} is too old: it lacks {}", file_, name));
  return found;
}

}  // namespace crosstalk
