crosstalk_library(verdict SOURCES kinds.cpp USES crosstalk::core)
