add_subdirectory(nvml)

crosstalk_test(cluster SOURCES gpu_binding_test.cpp launch_test.cpp USES crosstalk::cluster)

add_library(mpi_faults MODULE mpi_faults.cpp)
target_link_libraries(mpi_faults PRIVATE MPI::MPI_CXX)
