#include "transport/mpi/calls.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/error.hpp"

namespace crosstalk::transport {

void check_mpi(int result, const char* call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw RunError(fmt::format("{} failed: {}", call, text.data()));
}

bool mpi_is_cuda_aware() {
  // An extension of Open MPI and MPICH, which each declares in another header.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() == 1;
}

Groups::Groups(MPI_Comm world, std::vector<int> node_of_rank)
    : world_(world), node_of_rank_(std::move(node_of_rank)) {
  CROSSTALK_MPI_CALL(MPI_Comm_rank, world, &rank_);
}

MPI_Comm Groups::get(Split split, int lane) {
  auto& group = made_[{split.rule, split.operand, lane}];
  if (!group)
    CROSSTALK_MPI_CALL(MPI_Comm_split, world_, split.colour(rank_, node_of_rank_[rank_]), rank_, group.out());
  return group.get();
}

}  // namespace crosstalk::transport
