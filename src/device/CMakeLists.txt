crosstalk_library(device
  SOURCES cpu/cpu_device.cpp cpu/cpu_lane.cpp factory.cpp host_memory.cpp relay.cpp
  KERNELS kernels.cpp
  USES crosstalk::core)

if(CROSSTALK_CUDA)
  target_sources(crosstalk_device PRIVATE
    cuda/api.cpp cuda/clock.cpp cuda/cuda_device.cpp cuda/cuda_lane.cpp cuda/cupti.cpp cuda/inventory.cpp
    cuda/partitions.cpp)
  target_link_libraries(crosstalk_device PUBLIC deps::cuda)
  target_compile_definitions(crosstalk_device PUBLIC CROSSTALK_CUDA)
endif()
