#pragma once

// What the other analyses conclude, as parts of the page's document. Long lists are cut, and say by how much.

#include <cstdint>
#include <span>
#include <string_view>

#include "analysis/report/json.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::report {

Json diagnosis(const analysis::Run& run);
Json verdicts(const analysis::Run& run, std::string_view scenario);
/// Heat maps between devices, and between them and the host.
Json link_maps(const analysis::Run& run, std::string_view scenario);
/// These two give an array with an item for each of the ascending `points`, null where it does not apply.
Json overlaps(const analysis::Run& run, std::span<const std::uint32_t> points);
Json critical_paths(const analysis::Run& run, std::span<const std::uint32_t> points,
                    std::span<const std::int64_t> clock_errors_ns);
/// A run that is given twice gives a note instead.
Json scaling_study(std::span<const analysis::Run> runs);

}  // namespace crosstalk::report
