# Benchmarks are built on request: cmake --build build --target bench. Declare them with crosstalk_bench().
add_custom_target(bench)
crosstalk_bench(make_run SOURCES summary/make_run.cpp USES crosstalk::support)
crosstalk_bench(publish SOURCES summary/publish.cpp USES crosstalk::support)
crosstalk_bench(compare_rates SOURCES compare_rates.cpp USES crosstalk::compare)
crosstalk_bench(diagnosis_power SOURCES diagnosis_power.cpp USES crosstalk::stragglers crosstalk::arguments)
