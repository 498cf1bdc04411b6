// Any text is refused, or gives a value that prints and reads back as itself.

#include <cstdlib>

#include "core/error.hpp"
#include "core/keys.hpp"
#include "scenario/value.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t length) {
  using namespace crosstalk;
  for (const KeyType type : {KeyType::size, KeyType::duration, KeyType::integer, KeyType::split}) {
    const Key key{"key", type};
    Value value;
    try {
      value = scenario::parse_value(key, {data, length});
    } catch (const InputError&) {
      continue;
    }
    if (scenario::parse_value(key, scenario::spell(type, value)) != value) std::abort();
  }
  return 0;
}
