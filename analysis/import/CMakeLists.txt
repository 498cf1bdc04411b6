crosstalk_library(import
  SOURCES archive.cpp collective.cpp flags.cpp import.cpp json_log.cpp log.cpp outcome.cpp stray_errors.cpp stray_gpus.cpp
          table.cpp text_log.cpp
  USES crosstalk::core crosstalk::trace
  PRIVATE deps::deflate nlohmann_json::nlohmann_json)
