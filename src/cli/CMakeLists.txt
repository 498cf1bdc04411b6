# A library of its own, so that a unity build of the commands does not include CLI11.
crosstalk_library(arguments SOURCES arguments.cpp USES crosstalk::core PRIVATE CLI11::CLI11)

add_executable(crosstalk
  main.cpp
  run.cpp
  job_arguments.cpp
  plan.cpp
  list.cpp
  coll.cpp
  diagnose.cpp
  doctor.cpp
  summary.cpp
  report.cpp
  scaling.cpp
  compare.cpp
  export.cpp
  import.cpp
)
target_link_libraries(crosstalk PRIVATE
  crosstalk::arguments
  crosstalk::plan
  crosstalk::coll_printer
  crosstalk::ops
  crosstalk::cluster
  crosstalk::job
  crosstalk::diagnose
  crosstalk::summary
  crosstalk::report
  crosstalk::scaling
  crosstalk::compare
  crosstalk::export
  crosstalk::verdict
  crosstalk::import
)
target_link_libraries(crosstalk PRIVATE crosstalk::version)
set_target_properties(crosstalk PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
