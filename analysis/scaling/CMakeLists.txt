crosstalk_library(scaling
  SOURCES models.cpp render.cpp scaling.cpp setup.cpp
  USES crosstalk::summary
  PRIVATE crosstalk::compare crosstalk::verdict nlohmann_json::nlohmann_json)
