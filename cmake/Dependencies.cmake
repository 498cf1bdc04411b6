# Libraries that every build needs. Nothing is downloaded.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
if(DEFINED ENV{CONDA_PREFIX} AND compiler_folder PATH_EQUAL "$ENV{CONDA_PREFIX}/bin")
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})  # conda's compiler goes with its libraries, not the system's
endif()
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 REQUIRED COMPONENTS CXX)

# Left alone, CMake can pair the library of a loaded HDF5 with the system's headers, and HDF5 then aborts.
find_program(hdf5_wrapper NAMES h5cc h5pcc NAMES_PER_DIR)
cmake_path(APPEND hdf5_wrapper ../.. OUTPUT_VARIABLE hdf5_prefix)
cmake_path(NORMAL_PATH hdf5_prefix)
if(NOT DEFINED HDF5_ROOT AND NOT DEFINED ENV{HDF5_ROOT} AND EXISTS ${hdf5_prefix}/include/hdf5.h)
  set(HDF5_ROOT ${hdf5_prefix})
endif()
find_package(HDF5 1.10 REQUIRED COMPONENTS C)

# Makes the imported target deps::NAME from a header and, if names follow, the first library found.
function(crosstalk_find name header)
  add_library(deps::${name} INTERFACE IMPORTED)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
  if(ARGN)
    find_library(${name}_LIBRARY NAMES ${ARGN} REQUIRED)
    target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

# toml++ is used header-only and libdeflate static where possible: compute nodes rarely have either.
crosstalk_find(toml toml++/toml.h)
crosstalk_find(deflate libdeflate.h libdeflate.a deflate)
crosstalk_find(hwloc hwloc.h hwloc)
