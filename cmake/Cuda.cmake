# The CUDA back end. NCCL, cuBLAS and CUPTI are loaded when first used, so only their headers and
# folders are needed here, and the program starts on a machine that has none of them.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  # Not check_language(), which passes over an nvcc that refuses the host compiler.
  file(GLOB conda_toolkit "$ENV{CONDA_PREFIX}/lib/python3.*/site-packages/nvidia/cu13/bin")
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ${conda_toolkit} ENV PATH
               PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin NO_DEFAULT_PATH)
endif()
if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
  set(cuda_found ON)
endif()
option(CROSSTALK_CUDA "Build the CUDA back end" ${cuda_found})
if(NOT CROSSTALK_CUDA)
  message(STATUS "Building without CUDA: the CPU back end and the analysis only")
  return()
endif()

# Machine code for Ampere, Ada and Hopper, and PTX that the driver compiles for later GPUs.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  set(default_architectures ON)
endif()
set(CMAKE_CUDA_STANDARD 20)  # the newest that CUDA 12 and 13.0 know
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
# And for Blackwell: a driver that is older than the toolkit runs its machine code, but refuses its PTX.
if(default_architectures AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
endif()
# Only the toolkit's folders: nvcc's host compiler may be an older one, whose libstdc++ would then be linked.
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
# CMake knows the toolkit's libraries by libcudart.so, which NVIDIA's wheels lack, and would take another toolkit's.
find_library(CUDA_CUDART cudart_static PATHS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH REQUIRED)
find_package(CUDAToolkit 12 REQUIRED)

add_library(deps::cuda INTERFACE IMPORTED)
target_link_libraries(deps::cuda INTERFACE CUDA::cudart_static)

# crosstalk_find_loaded(NAME VERSION HEADER HINT...) adds a library's headers to deps::cuda, and its folder to those
# that the program searches at run time. NVIDIA's wheels hold a library only under the name with its version.
function(crosstalk_find_loaded name version header)
  set(roots ${ARGN} ${CUDAToolkit_TARGET_DIR} ${CUDAToolkit_LIBRARY_ROOT} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${roots} PATH_SUFFIXES include)
  find_library(${name}_LIBRARY lib${name}.so.${version} HINTS ${roots} PATH_SUFFIXES lib lib64)
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "CUDA was found, but not ${header} with lib${name}.so.${version}. Install it, add its prefix "
                        "to CMAKE_PREFIX_PATH, or build the CPU back end alone with -DCROSSTALK_CUDA=OFF.")
  endif()
  cmake_path(GET ${name}_LIBRARY PARENT_PATH folder)
  # A folder of the library's own must come before the toolkit's copy, but another toolkit must come after ours.
  if(EXISTS ${${name}_INCLUDE_DIR}/cuda_runtime.h)
    target_include_directories(deps::cuda INTERFACE ${${name}_INCLUDE_DIR})
    list(APPEND CMAKE_INSTALL_RPATH ${folder})
  else()
    target_include_directories(deps::cuda BEFORE INTERFACE ${${name}_INCLUDE_DIR})
    list(PREPEND CMAKE_INSTALL_RPATH ${folder})
  endif()
  return(PROPAGATE CMAKE_INSTALL_RPATH)
endfunction()
crosstalk_find_loaded(cublas ${CUDAToolkit_VERSION_MAJOR} cublas_v2.h)
crosstalk_find_loaded(cupti ${CUDAToolkit_VERSION_MAJOR} cupti.h)
crosstalk_find_loaded(nccl 2 nccl.h ENV NCCL_HOME ENV NCCL_ROOT)
list(APPEND CMAKE_BUILD_RPATH ${CMAKE_INSTALL_RPATH})
