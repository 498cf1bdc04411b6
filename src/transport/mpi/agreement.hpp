#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace crosstalk::transport {

/// How ranks decide together. Every method that is not an accessor is collective, and costs a rank
/// O(log ranks). It does not own its communicator.
class Agreement {
 public:
  explicit Agreement(MPI_Comm comm);

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  void barrier() const;
  /// Replaces each value by its maximum over the ranks.
  void largest(std::span<std::int64_t> values) const;
  [[nodiscard]] std::int64_t max(std::int64_t value) const;
  [[nodiscard]] std::int64_t min(std::int64_t value) const { return -max(-value); }
  [[nodiscard]] bool any(bool value) const { return max(value ? 1 : 0) == 1; }
  [[nodiscard]] std::int64_t sum(std::int64_t value) const;
  [[nodiscard]] std::string broadcast(std::string bytes, int root = 0) const;
  /// The message of the lowest rank whose own is not empty, or "".
  [[nodiscard]] std::string first(const std::string& message) const;
  /// Runs `work`. If it throws Unsupported on any rank, this throws it on all.
  void attempt(const std::function<void()>& work) const;

 private:
  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace crosstalk::transport
