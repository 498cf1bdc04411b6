# How every library and test of the project is declared.
add_library(crosstalk_options INTERFACE)
target_include_directories(crosstalk_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_compile_options(crosstalk_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
  # GCC raises this inside std::optional, on correct code.
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(CMAKE_UNITY_BUILD)  # in which GCC takes source files for headers
  target_compile_options(crosstalk_options INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()

# crosstalk_library(NAME SOURCES ... [KERNELS ...] [USES ...] [PRIVATE ...]) makes crosstalk::NAME.
# KERNELS are C++ files that define device kernels: nvcc compiles them when CUDA is on.
function(crosstalk_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;KERNELS;USES;PRIVATE")
  add_library(crosstalk_${name} STATIC ${arg_SOURCES} ${arg_KERNELS})
  add_library(crosstalk::${name} ALIAS crosstalk_${name})
  target_link_libraries(crosstalk_${name} PUBLIC crosstalk_options ${arg_USES} PRIVATE ${arg_PRIVATE})
  if(CROSSTALK_CUDA AND arg_KERNELS AND NOT CROSSTALK_LINT)
    set_source_files_properties(${arg_KERNELS} PROPERTIES LANGUAGE CUDA)
  endif()
endfunction()

# crosstalk_test(NAME SOURCES ... USES ...) makes the GoogleTest program NAME_test and one CTest entry.
function(crosstalk_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main rapidcheck)
  target_compile_options(${name}_test PRIVATE -O0)  # optimising assertions takes longer than running them
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# crosstalk_bench(NAME SOURCES ... USES ...) makes the program build/bench/NAME, as part of the target `bench`.
function(crosstalk_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE crosstalk_options ${arg_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(bench ${name})
endfunction()
