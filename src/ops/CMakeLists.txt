crosstalk_library(ops
  SOURCES allocate.cpp catalog.cpp collectives.cpp exchange.cpp gemm.cpp handoff.cpp host.cpp layout.cpp op.cpp
          spin.cpp transfer_op.cpp
  KERNELS chase.cpp copy.cpp fma.cpp triad.cpp verifier.cpp
  USES crosstalk::transport)
