add_subdirectory(nvml)
