add_subdirectory(nvml)

crosstalk_test(cluster SOURCES gpu_binding_test.cpp launch_test.cpp USES crosstalk::cluster)

add_library(mpi_faults MODULE mpi_faults.cpp)
target_link_libraries(mpi_faults PRIVATE MPI::MPI_CXX)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=(address|thread)")
  add_library(mpi_under_sanitizers OBJECT mpi_under_sanitizers.cpp)
  target_link_libraries(mpi_under_sanitizers PRIVATE MPI::MPI_CXX)
  target_link_libraries(crosstalk PRIVATE mpi_under_sanitizers)
endif()
