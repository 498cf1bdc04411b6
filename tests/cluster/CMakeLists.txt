add_subdirectory(nvml)

crosstalk_test(cluster SOURCES gpu_binding_test.cpp launch_test.cpp USES crosstalk::cluster)
