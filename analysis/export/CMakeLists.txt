crosstalk_library(export
  SOURCES chrome_trace.cpp timeline.cpp
  USES crosstalk::summary)
