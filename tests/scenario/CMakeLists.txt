crosstalk_test(scenario SOURCES read_test.cpp USES crosstalk::scenario)

# libFuzzer programs, built on request by Clang. docs/scenarios.md has the commands.
foreach(name IN ITEMS fuzz_scenario fuzz_units)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE crosstalk::plan)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
