crosstalk_test(trace
  SOURCES blame_test.cpp reader_test.cpp writer_test.cpp
  USES crosstalk::support)
