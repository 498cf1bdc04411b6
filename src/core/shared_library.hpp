#pragma once

#include <string>

namespace crosstalk {

/// A library loaded on demand, so that the program starts quickly and on machines that lack it.
/// It is never unloaded: GPU libraries keep threads and exit handlers.
class SharedLibrary {
 public:
  /// Throws RunError with the loader's message.
  explicit SharedLibrary(std::string file);

  /// The function, or null if this version lacks it.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }
  /// The function; throws RunError if this version lacks it.
  template <class Function>
  Function* get(const char* name) const {
    return reinterpret_cast<Function*>(required(name));
  }

 private:
  void* address(const char* name) const;
  void* required(const char* name) const;

  std::string file_;
  void* handle_;
};

}  // namespace crosstalk

/// Declares a member that points to `function` of the SharedLibrary member `library`, with the header's type.
#define CROSSTALK_IMPORT(function) \
  decltype(&::function) function = library.get<decltype(::function)>(#function)
#define CROSSTALK_IMPORT_OPTIONAL(function) \
  decltype(&::function) function = library.find<decltype(::function)>(#function)
