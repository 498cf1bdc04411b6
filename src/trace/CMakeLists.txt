crosstalk_library(trace
  SOURCES blame.cpp codec.cpp column.cpp draft.cpp hdf5.cpp reader.cpp source.cpp writer.cpp
  USES crosstalk::core
  PRIVATE HDF5::HDF5 deps::deflate)
