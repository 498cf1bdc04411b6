crosstalk_library(run
  SOURCES batch.cpp batch_issue.cpp crew.cpp cpu_conditions.cpp executor.cpp faults.cpp matching.cpp
          point_run.cpp pools.cpp priming.cpp program.cpp recording.cpp sampler.cpp stage.cpp station.cpp
  USES crosstalk::ops crosstalk::plan
  PRIVATE nlohmann_json::nlohmann_json)
