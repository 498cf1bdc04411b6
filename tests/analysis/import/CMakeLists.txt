crosstalk_test(import SOURCES import_test.cpp stray_gpus_test.cpp USES crosstalk::import crosstalk::summary crosstalk::support)
target_compile_definitions(import_test PRIVATE SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

# A libFuzzer program, built on request by Clang. docs/analysis.md has the commands.
add_executable(fuzz_import EXCLUDE_FROM_ALL fuzz_import.cpp)
target_link_libraries(fuzz_import PRIVATE crosstalk::import)
target_link_options(fuzz_import PRIVATE -fsanitize=fuzzer)
