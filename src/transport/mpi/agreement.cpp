#include "transport/mpi/agreement.hpp"

#include "core/error.hpp"
#include "transport/mpi/calls.hpp"

namespace crosstalk::transport {

Agreement::Agreement(MPI_Comm comm) : comm_(comm) {
  CROSSTALK_MPI_CALL(MPI_Comm_rank, comm, &rank_);
  CROSSTALK_MPI_CALL(MPI_Comm_size, comm, &size_);
}

void Agreement::barrier() const { CROSSTALK_MPI_CALL(MPI_Barrier, comm_); }

void Agreement::largest(std::span<std::int64_t> values) const {
  CROSSTALK_MPI_CALL(MPI_Allreduce, MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                     MPI_MAX, comm_);
}

std::int64_t Agreement::max(std::int64_t value) const {
  largest({&value, 1});
  return value;
}

std::int64_t Agreement::sum(std::int64_t value) const {
  CROSSTALK_MPI_CALL(MPI_Allreduce, MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, comm_);
  return value;
}

std::string Agreement::broadcast(std::string bytes, int root) const {
  int length = static_cast<int>(bytes.size());
  CROSSTALK_MPI_CALL(MPI_Bcast, &length, 1, MPI_INT, root, comm_);
  bytes.resize(length);
  CROSSTALK_MPI_CALL(MPI_Bcast, bytes.data(), length, MPI_CHAR, root, comm_);
  return bytes;
}

std::string Agreement::first(const std::string& message) const {
  const auto speaker = static_cast<int>(min(message.empty() ? size() : rank_));
  return speaker == size() ? "" : broadcast(message, speaker);
}

void Agreement::attempt(const std::function<void()>& work) const {
  std::string reason;
  try {
    work();
  } catch (const Unsupported& refusal) {
    reason = refusal.what();
  }
  reason = first(reason);
  if (!reason.empty()) throw Unsupported(reason);
}

}  // namespace crosstalk::transport
