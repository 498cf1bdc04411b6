#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace crosstalk::run {

/// How ranks decide together. Every method is collective, and costs a rank O(log ranks).
class Agreement {
 public:
  explicit Agreement(MPI_Comm world);

  [[nodiscard]] int rank() const { return rank_; }
  void meet() const;
  /// Replaces each value by its maximum over the ranks.
  void largest(std::span<std::int64_t> values) const;
  [[nodiscard]] std::int64_t sum(std::int64_t value) const;
  /// The text of the lowest rank that has any.
  [[nodiscard]] std::string first_text(std::string text) const;
  /// Runs `work`. If it throws Unsupported on any rank, this throws it on all.
  void attempt(const std::function<void()>& work) const;

 private:
  MPI_Comm world_;
  int rank_ = 0;
};

}  // namespace crosstalk::run
