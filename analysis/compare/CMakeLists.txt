crosstalk_library(compare
  SOURCES changes.cpp compare.cpp gpu_sweeps.cpp headline.cpp judge.cpp launches.cpp parameters.cpp render.cpp side.cpp
  USES crosstalk::summary
  PRIVATE nlohmann_json::nlohmann_json)
