crosstalk_library(nvml
  SOURCES nvml.cpp nvml_topology.cpp telemetry.cpp
  USES crosstalk::core nlohmann_json::nlohmann_json)

crosstalk_library(cluster
  SOURCES clock_sync.cpp cpu_binding.cpp gpu_binding.cpp launch_info.cpp launcher.cpp placement.cpp signals.cpp
          watchdog.cpp world.cpp
  USES crosstalk::nvml crosstalk::transport nlohmann_json::nlohmann_json
  PRIVATE crosstalk::version deps::hwloc)
# Ranks compare their programs by this id.
target_link_options(crosstalk_cluster INTERFACE LINKER:--build-id)
