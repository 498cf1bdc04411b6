# Benchmarks are built on request: cmake --build build --target bench. Declare them with crosstalk_bench().
add_custom_target(bench)
