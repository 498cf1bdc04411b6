crosstalk_library(support SOURCES run_builder.cpp USES crosstalk::trace)
