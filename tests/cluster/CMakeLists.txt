add_subdirectory(nvml)

crosstalk_test(cluster SOURCES gpu_binding_test.cpp launch_test.cpp USES crosstalk::cluster)

add_library(mpi_faults MODULE mpi_faults.cpp)
target_link_libraries(mpi_faults PRIVATE MPI::MPI_CXX)

add_library(mpi_reports OBJECT mpi_reports.cpp)
target_link_libraries(mpi_reports PRIVATE MPI::MPI_CXX)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=(address|thread)")
  target_link_libraries(crosstalk PRIVATE mpi_reports)
endif()
