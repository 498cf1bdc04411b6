crosstalk_test(import SOURCES import_test.cpp USES crosstalk::import crosstalk::summary crosstalk::support)
target_compile_definitions(import_test PRIVATE SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

# A libFuzzer program, in a build by Clang with -fsanitize=fuzzer-no-link. docs/analysis.md has the commands.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_import fuzz_import.cpp)
  target_link_libraries(fuzz_import PRIVATE crosstalk::import)
  target_link_options(fuzz_import PRIVATE -fsanitize=fuzzer)
endif()
