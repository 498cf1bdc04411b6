crosstalk_library(verdict
  SOURCES best.cpp call_cause.cpp calls.cpp concurrency.cpp critical_path.cpp critical_path_verdict.cpp
          event_graph.cpp fields.cpp figure.cpp handoffs.cpp health.cpp kinds.cpp links.cpp matrix_verdict.cpp
          overlap.cpp overlap_verdict.cpp pipeline.cpp place.cpp ranking.cpp spans.cpp stages.cpp sweep.cpp
          threads.cpp timeline.cpp timers.cpp verdict.cpp wording.cpp
  USES crosstalk::summary crosstalk::diagnose
  PRIVATE nlohmann_json::nlohmann_json)
