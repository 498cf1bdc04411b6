# The table of ops, in the order of `crosstalk list`. NAME.cpp defines `Kind NAME_kind()`.
set(ops_with_kernels fma triad copy chase)
set(other_ops spin gemm host handoff allocate exchange)

set(calls ${ops_with_kernels} ${other_ops})
list(TRANSFORM calls APPEND "_kind()")
list(JOIN calls ", " calls)
configure_file(kinds.hpp.in kinds.hpp @ONLY)

list(TRANSFORM ops_with_kernels APPEND .cpp)
list(TRANSFORM other_ops APPEND .cpp)
crosstalk_library(ops
  SOURCES ${other_ops} catalog.cpp collectives.cpp layout.cpp op.cpp transfer_op.cpp
  KERNELS ${ops_with_kernels} verifier.cpp
  USES crosstalk::transport)
target_include_directories(crosstalk_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
