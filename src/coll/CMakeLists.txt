crosstalk_library(coll
  SOURCES request.cpp table.cpp
  USES crosstalk::scenario
  PRIVATE crosstalk::summary nlohmann_json::nlohmann_json)
# Apart, so that the flags and the table can be tested without MPI.
crosstalk_library(coll_printer SOURCES printer.cpp USES crosstalk::coll crosstalk::job PRIVATE crosstalk::version)
