#pragma once

// The little JSON that the summary and the verdicts need, so that one file compiles the JSON library.

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::analysis {

/// The members of the top object, or of its member `within`, as text: a string as it is, anything else as
/// JSON. Empty if there is no such object.
std::map<std::string, std::string> json_fields(std::string_view json, std::string_view within = "");
/// The elements of an array, as text in the same way.
std::vector<std::string> json_items(std::string_view json);

bool is_json(std::string_view text);
/// A JSON string. Bytes that are not UTF-8 become replacement characters.
std::string json_quote(std::string_view text);

}  // namespace crosstalk::analysis
