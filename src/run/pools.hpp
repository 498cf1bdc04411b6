#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ops/layout.hpp"
#include "run/station.hpp"
#include "transport/mpi/agreement.hpp"
#include "transport/transports.hpp"

namespace crosstalk::run {

/// The memory that every rank can count on.
struct Room {
  std::int64_t device = 0;
  std::int64_t host = 0;
  bool device_is_host = false;

  /// Why a rank cannot give `bytes` to each of `devices` devices, of which `per_gpu` share a GPU, or "".
  [[nodiscard]] std::string shortage(const ops::PoolBytes& bytes, int devices, int per_gpu) const;
};

/// One allocation for each pool of each device, which successive points divide anew: allocating, pinning and
/// mapping for peers take far longer than a small point. Everything but region() is collective.
class Pools : Pinned {
 public:
  Pools(transport::Transports& transports, const transport::Agreement& agreement);

  /// Makes room for `needed`. A pool that has to grow grows to `wanted`; with `tight`, none keeps more than
  /// that.
  void reserve(const std::vector<Station*>& stations, const ops::PoolBytes& needed,
               const ops::PoolBytes& wanted, bool tight);
  void release();
  [[nodiscard]] transport::Region region(int local, const ops::Layout::Entry& entry) const;

 private:
  void drop(ops::Pool pool);
  void allocate(ops::Pool pool, std::int64_t bytes);

  transport::Transports& transports_;
  const transport::Agreement& agreement_;
  std::vector<Station*> stations_;
  ops::PoolBytes held_;
  std::array<std::vector<device::Buffer>, ops::pool_count> buffers_;
};

}  // namespace crosstalk::run
