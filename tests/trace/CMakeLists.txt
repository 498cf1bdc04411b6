crosstalk_test(trace
  SOURCES reader_test.cpp writer_test.cpp
  USES crosstalk::support)
