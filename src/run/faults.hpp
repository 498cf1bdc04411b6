#pragma once

#include <string_view>

#include "core/clock.hpp"

namespace crosstalk::run {

/// A fault of --inject.
struct Fault {
  enum class Kind { slow, late, link, corrupt, hang };
  Kind kind = Kind::slow;
  int rank = 0;
  int peer = 0;         // link
  double fraction = 0;  // slow: time added; link: bandwidth left
  Duration delay{};     // late
};

/// "slow:RANK:10%", "late:RANK:200us", "link:A-B:50%", "corrupt:RANK" or "hang:RANK". Throws InputError.
Fault parse_fault(std::string_view text, int ranks);

}  // namespace crosstalk::run
