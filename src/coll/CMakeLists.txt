crosstalk_library(coll
  SOURCES request.cpp table.cpp
  USES crosstalk::scenario
  PRIVATE crosstalk::summary nlohmann_json::nlohmann_json)
