# Benchmarks are built on request: cmake --build build --target bench. Declare them with crosstalk_bench().
add_custom_target(bench)
crosstalk_bench(make_cluster SOURCES report/make_cluster.cpp USES crosstalk::support)
crosstalk_bench(make_run SOURCES summary/make_run.cpp USES crosstalk::support)
crosstalk_bench(publish SOURCES summary/publish.cpp USES crosstalk::support)
crosstalk_bench(compare_rates SOURCES compare_rates.cpp USES crosstalk::compare)
crosstalk_bench(diagnosis_power SOURCES diagnosis_power.cpp USES crosstalk::stragglers crosstalk::arguments)

if(CROSSTALK_CUDA)
  crosstalk_bench(timing_cost SOURCES timing/hand_loop.cpp timing/timing_cost.cpp USES crosstalk::run ${cupti_LIBRARY})
  if(NOT CROSSTALK_LINT)
    set_source_files_properties(timing/hand_loop.cpp PROPERTIES LANGUAGE CUDA)
  endif()
endif()
