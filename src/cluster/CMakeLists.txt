crosstalk_library(nvml
  SOURCES nvml.cpp nvml_topology.cpp telemetry.cpp
  USES crosstalk::core nlohmann_json::nlohmann_json)
