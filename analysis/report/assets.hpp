#pragma once

// The files of page/, and Plotly.js, as the build embedded them.

extern "C" {
extern const char crosstalk_page_html[];
extern const char crosstalk_page_style[];
extern const char crosstalk_page_script[];
extern const char crosstalk_page_plotly[];  // empty if the build did not find it
}
