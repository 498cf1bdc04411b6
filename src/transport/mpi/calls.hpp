#pragma once

#include <mpi.h>

#include <map>
#include <tuple>
#include <vector>

#include "core/handle.hpp"
#include "core/keys.hpp"

namespace crosstalk::transport {

/// Throws RunError naming the call.
void check_mpi(int result, const char* call);
#define CROSSTALK_MPI_CALL(function, ...) ::crosstalk::transport::check_mpi(function(__VA_ARGS__), #function)

/// Whether the MPI library says that it takes pointers to CUDA memory.
bool mpi_is_cuda_aware();

/// MPI's null handles are no constants, and it frees through a pointer, so this wraps a handle for Handle.
template <class T, int (*Free)(T*)>
int free_mpi_handle(T handle) {
  return Free(&handle);
}
template <class T, int (*Free)(T*)>
using MpiHandle = Handle<T, free_mpi_handle<T, Free>>;

/// The job's sub-communicators, each made at its first use, which is collective over the job.
class Groups : Pinned {
 public:
  /// The lane of those that are for setting up, not for measured transfers.
  static constexpr int control = -1;

  Groups(MPI_Comm world, std::vector<int> node_of_rank);
  MPI_Comm get(Split split, int lane);
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] const std::vector<int>& node_of_rank() const { return node_of_rank_; }

 private:
  MPI_Comm world_;
  int rank_ = 0;
  std::vector<int> node_of_rank_;
  std::map<std::tuple<Split::Rule, int, int>, MpiHandle<MPI_Comm, MPI_Comm_free>> made_;
};

}  // namespace crosstalk::transport
