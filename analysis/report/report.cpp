#include "analysis/report/report.hpp"

#include "analysis/report/assets.hpp"
#include "analysis/report/document.hpp"
#include "core/json_text.hpp"

namespace crosstalk::report {
namespace {

/// JSON that cannot end its <script> element, whatever names it holds.
std::string script_data(const Json& content) {
  std::string data;
  for (const char c : json_text(content)) {
    if (c == '<') {
      data += "\\u003c";
    } else {
      data += c;
    }
  }
  return data;
}

}  // namespace

std::string render(std::span<const analysis::Run> runs) {
  return fmt::format(fmt::runtime(static_cast<const char*>(crosstalk_page_html)),
                     fmt::arg("style", std::string_view(crosstalk_page_style)),
                     fmt::arg("data", script_data(document(runs))),
                     fmt::arg("script", std::string_view(crosstalk_page_script)),
                     fmt::arg("plotly", std::string_view(crosstalk_page_plotly)));
}

bool has_charts() { return crosstalk_page_plotly[0] != '\0'; }

}  // namespace crosstalk::report
