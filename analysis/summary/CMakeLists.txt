crosstalk_library(summary
  SOURCES clock_map.cpp filter.cpp json_fields.cpp layout.cpp live.cpp means.cpp meetings.cpp merge.cpp output.cpp
          peers.cpp records.cpp run.cpp samples.cpp summary.cpp table.cpp
  USES crosstalk::trace
  PRIVATE nlohmann_json::nlohmann_json)
