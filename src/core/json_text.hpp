#pragma once

#include <string>

namespace crosstalk {

/// Either of nlohmann's value types as text, on one line unless there is an `indent`. Command lines, logs and
/// file names need not be UTF-8: such bytes become replacement characters, where dump() would throw.
template <class Json>
std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace crosstalk
