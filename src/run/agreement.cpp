#include "run/agreement.hpp"

#include <array>
#include <climits>

#include "core/error.hpp"
#include "transport/mpi/calls.hpp"

namespace crosstalk::run {

Agreement::Agreement(MPI_Comm world) : world_(world) { CROSSTALK_MPI_CALL(MPI_Comm_rank, world, &rank_); }

void Agreement::meet() const { CROSSTALK_MPI_CALL(MPI_Barrier, world_); }

void Agreement::largest(std::span<std::int64_t> values) const {
  CROSSTALK_MPI_CALL(MPI_Allreduce, MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                     MPI_MAX, world_);
}

std::int64_t Agreement::sum(std::int64_t value) const {
  CROSSTALK_MPI_CALL(MPI_Allreduce, MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, world_);
  return value;
}

std::string Agreement::first_text(std::string text) const {
  std::array<int, 2> rank_and_length{text.empty() ? INT_MAX : rank_, static_cast<int>(text.size())};
  CROSSTALK_MPI_CALL(MPI_Allreduce, MPI_IN_PLACE, rank_and_length.data(), 1, MPI_2INT, MPI_MINLOC, world_);
  const auto [owner, length] = rank_and_length;
  if (owner == INT_MAX) return {};
  text.resize(static_cast<std::size_t>(length));
  CROSSTALK_MPI_CALL(MPI_Bcast, text.data(), length, MPI_CHAR, owner, world_);
  return text;
}

void Agreement::attempt(const std::function<void()>& work) const {
  std::string reason;
  try {
    work();
  } catch (const Unsupported& refusal) {
    reason = refusal.what();
  }
  reason = first_text(reason);
  if (!reason.empty()) throw Unsupported(reason);
}

}  // namespace crosstalk::run
