# The statistics alone, which need no trace.
crosstalk_library(stragglers
  SOURCES dips.cpp outliers.cpp owners.cpp scores.cpp stragglers.cpp
  USES crosstalk::core)
crosstalk_library(diagnose
  SOURCES checkup.cpp diagnose.cpp explain.cpp failures.cpp habits.cpp host_list.cpp read_survey.cpp
          surveyor.cpp tracks.cpp
  USES crosstalk::stragglers crosstalk::summary nlohmann_json::nlohmann_json)
