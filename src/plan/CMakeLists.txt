crosstalk_library(plan
  SOURCES binding.cpp describe.cpp json.cpp plan.cpp resolver.cpp unroll.cpp
  USES crosstalk::scenario
  PRIVATE nlohmann_json::nlohmann_json)
