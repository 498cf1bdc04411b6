crosstalk_test(scenario SOURCES read_test.cpp USES crosstalk::scenario)

# libFuzzer programs, in a build by Clang with -fsanitize=fuzzer-no-link. docs/scenarios.md has the commands.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  foreach(name IN ITEMS fuzz_scenario fuzz_units)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE crosstalk::plan)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
