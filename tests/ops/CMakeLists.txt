set(manual ${PROJECT_SOURCE_DIR}/docs/architecture.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} page)
string(REGEX REPLACE ".*```cpp\n([^`]*)```.*" "\\1" example "${page}")
file(CONFIGURE OUTPUT ones.cpp CONTENT "@example@" @ONLY)

crosstalk_test(ops
  SOURCES describe_test.cpp pattern_test.cpp ${CMAKE_CURRENT_BINARY_DIR}/ones.cpp
  USES crosstalk::ops crosstalk::plan)
