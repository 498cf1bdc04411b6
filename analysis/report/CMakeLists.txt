# Debian's python3-plotly and the plotly packages of conda-forge and PyPI ship the file.
set(prefixes ${CMAKE_PREFIX_PATH} $ENV{CONDA_PREFIX} $ENV{VIRTUAL_ENV} ${CMAKE_SYSTEM_PREFIX_PATH})
list(TRANSFORM prefixes APPEND /lib/python3*/*-packages/plotly/package_data OUTPUT_VARIABLE patterns)
file(GLOB packages ${patterns})
find_file(CROSSTALK_PLOTLY NAMES plotly.min.js plotly.js HINTS ${packages}
          PATH_SUFFIXES share/python3-plotly DOC "Plotly.js 2 or later, for the report's charts; OFF for none")
set(plotly "")
if(CROSSTALK_PLOTLY)
  set(plotly ${CROSSTALK_PLOTLY})
else()
  message(WARNING "Plotly.js was not found, so reports will have tables but no charts. Install python3-plotly "
                  "or conda-forge's plotly, or set CROSSTALK_PLOTLY to a plotly.min.js.")
endif()

# Defines the C string NAME of assets.hpp as the files, one after another. The assembler includes them, which
# is instant where a string literal of megabytes is not.
function(crosstalk_embed name)
  string(APPEND assembly ".globl ${name}\n${name}:\n")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    string(APPEND assembly ".incbin \"${file}\"\n")
    list(APPEND embedded ${file})
  endforeach()
  string(APPEND assembly ".byte 0\n")
  return(PROPAGATE assembly embedded)
endfunction()
crosstalk_embed(crosstalk_page_html page/page.html)
crosstalk_embed(crosstalk_page_style page/page.css)
crosstalk_embed(crosstalk_page_script
  page/format.js page/dom.js page/chart.js page/verdicts.js page/sweep.js page/overlap.js page/heat.js
  page/timeline.js page/point.js page/scenario.js page/scaling.js page/machine.js page/main.js)
crosstalk_embed(crosstalk_page_plotly ${plotly})
file(CONFIGURE OUTPUT assets.cc CONTENT "__asm__(R\"(.pushsection .rodata\n${assembly}.popsection)\");\n")
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/assets.cc PROPERTIES
  OBJECT_DEPENDS "${embedded}" SKIP_UNITY_BUILD_INCLUSION ON)

crosstalk_library(report
  SOURCES conclusions.cpp detail.cpp distribution.cpp document.cpp grid.cpp machine.cpp report.cpp
          selection.cpp timeline.cpp ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  USES crosstalk::summary nlohmann_json::nlohmann_json
  PRIVATE crosstalk::diagnose crosstalk::scaling crosstalk::verdict crosstalk::version)
# Every file here is mostly nlohmann/json, which is then compiled once.
set_target_properties(crosstalk_report PROPERTIES UNITY_BUILD ON)
