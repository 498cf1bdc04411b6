# Every file of configs/ is built into the program, so that it runs from anywhere.
file(GLOB_RECURSE configs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.toml)
add_custom_command(OUTPUT shipped.inc DEPENDS embed.cmake ${configs} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/configs -DOUTPUT=shipped.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

crosstalk_library(scenario
  SOURCES source.cpp shipped.inc
  USES crosstalk::core
  PRIVATE deps::toml)
target_include_directories(crosstalk_scenario PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
