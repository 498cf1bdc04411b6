crosstalk_test(trace
  SOURCES blame_test.cpp reader_test.cpp writer_test.cpp
  USES crosstalk::support deps::deflate HDF5::HDF5)
target_compile_definitions(trace_test PRIVATE CROSSTALK_FORMAT_1="${CMAKE_CURRENT_SOURCE_DIR}/format-1")
