crosstalk_library(transport
  SOURCES mpi/agreement.cpp mpi/calls.cpp mpi/mpi_channel.cpp mpi/reductions.cpp p2p/p2p_channel.cpp
          p2p/peer_memory.cpp transports.cpp
  USES crosstalk::device MPI::MPI_CXX)

if(CROSSTALK_CUDA)
  target_sources(crosstalk_transport PRIVATE nccl/api.cpp nccl/nccl.cpp nccl/nccl_channel.cpp nccl/observer.cpp)
  # NCCL looks this up in the program.
  target_link_options(crosstalk_transport INTERFACE LINKER:--export-dynamic-symbol=ncclProfiler_v4)
endif()
