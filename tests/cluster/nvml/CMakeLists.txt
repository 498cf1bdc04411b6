add_library(mock_nvml MODULE mock_nvml.cpp)
crosstalk_test(nvml SOURCES nvml_test.cpp USES crosstalk::nvml)
target_compile_definitions(nvml_test PRIVATE MOCK_NVML="$<TARGET_FILE:mock_nvml>")
add_dependencies(nvml_test mock_nvml)
