#pragma once

#include <mpi.h>

#include "transport/mpi/calls.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::transport {

/// A reduction in MPI's terms. MPI has no floats narrower than 32 bits, so those get a function of ours;
/// nor has it averages or weighted sums, which are sums with host work after or before.
class MpiReduction {
 public:
  MpiReduction(device::DataType type, device::Reduction reduction);
  [[nodiscard]] MPI_Datatype type() const { return type_; }
  [[nodiscard]] MPI_Op op() const { return op_; }

 private:
  MPI_Datatype type_;
  MPI_Op op_;
  MpiHandle<MPI_Op, MPI_Op_free> own_op_;
};

/// Multiplies elements in host memory by `numerator` over `denominator`.
void scale_elements(device::DataType type, std::byte* data, std::int64_t bytes, int numerator,
                    int denominator);

}  // namespace crosstalk::transport
