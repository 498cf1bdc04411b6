# crosstalk::version, which defines what src/core/version.hpp declares. Its source is rewritten only when the
# commit changes, and nothing includes it, so a new commit costs one tiny compilation and a link.
set(built_with "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" "MPI ${MPI_CXX_VERSION}"
               "HDF5 ${HDF5_VERSION}" "fmt ${fmt_VERSION}" "CLI11 ${CLI11_VERSION}"
               "nlohmann/json ${nlohmann_json_VERSION}")
if(CROSSTALK_CUDA)
  file(STRINGS ${nccl_INCLUDE_DIR}/nccl.h nccl_version REGEX "^#define NCCL_(MAJOR|MINOR|PATCH) ")
  string(REGEX MATCHALL "[0-9]+" nccl_version "${nccl_version}")
  list(JOIN nccl_version "." nccl_version)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  list(APPEND built_with "CUDA ${CUDAToolkit_VERSION} (architectures ${architectures})" "NCCL ${nccl_version}")
else()
  list(APPEND built_with "no CUDA")
endif()
list(JOIN built_with ", " built_with)

set(stamp ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${PROJECT_BINARY_DIR}/version.cpp
          -DVERSION=${PROJECT_VERSION} -DBUILT_WITH=${built_with} -P ${PROJECT_SOURCE_DIR}/cmake/StampVersion.cmake)
execute_process(COMMAND ${stamp} COMMAND_ERROR_IS_FATAL ANY)
add_custom_target(stamp_version COMMAND ${stamp} BYPRODUCTS version.cpp COMMENT "Checking the commit" VERBATIM)
crosstalk_library(version SOURCES ${PROJECT_BINARY_DIR}/version.cpp)
add_dependencies(crosstalk_version stamp_version)
