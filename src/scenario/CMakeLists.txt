# Every file of configs/ is built into the program, so that it runs from anywhere.
file(GLOB_RECURSE configs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.toml)
add_custom_command(OUTPUT shipped.inc DEPENDS embed.cmake ${configs} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/configs -DOUTPUT=shipped.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

crosstalk_library(scenario
  SOURCES check.cpp language.cpp load.cpp matrix.cpp read.cpp source.cpp sweep.cpp value.cpp shipped.inc
  USES crosstalk::core
  PRIVATE deps::toml)
target_include_directories(crosstalk_scenario PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(crosstalk_scenario PRIVATE TOML_MAX_NESTED_VALUES=16 TOML_ENABLE_FORMATTERS=0)
# Text such as "[=" breaks assertions of toml++ just before it reports the error. Neither check them nor, as it
# does with NDEBUG, assume them.
target_compile_options(crosstalk_scenario PRIVATE -UNDEBUG "-DTOML_ASSERT(x)=static_assert(true)")
