#include "plan/binding.hpp"

#include <algorithm>

#include "core/at_place.hpp"
#include "scenario/limits.hpp"
#include "scenario/sweep.hpp"
#include "scenario/value.hpp"

namespace crosstalk::plan {
namespace {

using scenario::Case;
using scenario::CaseAxis;
using scenario::refuse;
using scenario::Scenario;
using scenario::Sweep;

/// Steps through all combinations of digits below `sizes`, the last fastest. False after the last.
bool next_combination(std::vector<std::size_t>& digits, const std::vector<std::size_t>& sizes) {
  for (std::size_t i = digits.size(); i-- > 0;) {
    if (++digits[i] < sizes[i]) return true;
    digits[i] = 0;
  }
  return false;
}

/// The sweeps in force under one case of each axis: those of [params], replaced or added to by the cases.
std::vector<const Sweep*> sweeps_under(const Scenario& scenario, const std::vector<const Case*>& cases) {
  std::vector<const Sweep*> sweeps;
  for (const Sweep& sweep : scenario.params) sweeps.push_back(&sweep);
  for (const Case* row : cases) {
    for (const Sweep& sweep : row->values) {
      const auto same = std::ranges::find(sweeps, sweep.parameter, &Sweep::parameter);
      (same == sweeps.end() ? sweeps.emplace_back() : *same) = &sweep;
    }
  }
  return sweeps;
}

Binding bind_cases(const Scenario& scenario, const std::vector<const Case*>& cases) {
  Binding binding;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    binding.values[scenario.axes[i].name] = cases[i]->name;
    binding.shown.push_back(scenario.axes[i].name);
  }
  return binding;
}

class Sweeper {
 public:
  Sweeper(const Scenario& scenario, int ranks) : scenario_(scenario), ranks_(ranks) {
    std::int64_t combinations = 1;
    for (const CaseAxis& axis : scenario.axes) {
      auto& rows = swept_.emplace_back();
      for (const Case& row : axis.cases) {
        if (row.swept) rows.push_back(&row);
      }
      limit(combinations *= std::ssize(rows));
    }
    std::int64_t total = 0;
    for_each_case([&](const std::vector<const Case*>& cases) {
      std::int64_t points = 1;
      for (const Sweep* sweep : sweeps_under(scenario, cases)) limit(points *= std::ssize(values(*sweep)));
      limit(total += points);
    });
  }

  void visit_points(const std::function<void(const Binding&)>& visit) {
    for_each_case([&](const std::vector<const Case*>& cases) {
      Binding binding = bind_cases(scenario_, cases);
      std::vector<const Sweep*> varying;
      std::vector<std::size_t> sizes;
      for (const Sweep* sweep : sweeps_under(scenario_, cases)) {
        binding.values[sweep->parameter] = values(*sweep).front();
        if (values(*sweep).size() == 1) continue;
        varying.push_back(sweep);
        sizes.push_back(values(*sweep).size());
        binding.shown.push_back(sweep->parameter);
      }
      std::vector<std::size_t> digits(sizes.size());
      do {
        for (std::size_t i = 0; i < digits.size(); ++i) {
          binding.values[varying[i]->parameter] = values(*varying[i])[digits[i]];
        }
        visit(binding);
      } while (next_combination(digits, sizes));
    });
  }

 private:
  void limit(std::int64_t points) const {
    if (points <= scenario::limits::points) return;
    refuse(scenario_.source.path, "the sweep has more than the limit of {} points: give fewer values",
           scenario::limits::points);
  }

  const std::vector<std::string>& values(const Sweep& sweep) {
    auto& values = values_[&sweep];
    if (values.empty()) values = sweep_values(sweep, scenario_.uses.at(sweep.parameter), ranks_);
    return values;
  }

  void for_each_case(const std::function<void(const std::vector<const Case*>&)>& visit) const {
    std::vector<std::size_t> sizes;
    for (const auto& rows : swept_) sizes.push_back(rows.size());
    std::vector<std::size_t> digits(sizes.size());
    std::vector<const Case*> cases(sizes.size());
    do {
      for (std::size_t i = 0; i < digits.size(); ++i) cases[i] = swept_[i][digits[i]];
      visit(cases);
    } while (next_combination(digits, sizes));
  }

  const Scenario& scenario_;
  int ranks_;
  std::vector<std::vector<const Case*>> swept_;
  std::map<const Sweep*, std::vector<std::string>> values_;
};

/// Takes the names of the case axes out of `given`.
std::vector<const Case*> take_cases(const Scenario& scenario, std::map<std::string, std::string>& given) {
  std::vector<const Case*> cases;
  for (const CaseAxis& axis : scenario.axes) {
    const auto name = given.extract(axis.name);
    const auto row = name ? std::ranges::find(axis.cases, name.mapped(), &Case::name)
                          : std::ranges::find_if(axis.cases, &Case::swept);
    if (row == axis.cases.end()) {
      refuse(scenario.source.path, "[cases.{}] has no case '{}'", axis.name, name.mapped());
    }
    cases.push_back(&*row);
  }
  return cases;
}

}  // namespace

std::string Binding::label() const {
  std::string text;
  for (const std::string& name : shown)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, values.at(name));
  return text;
}

void for_each_binding(const Scenario& scenario, int ranks, const std::function<void(const Binding&)>& visit) {
  Sweeper(scenario, ranks).visit_points(visit);
}

Binding bind(const Scenario& scenario, int ranks, std::map<std::string, std::string> given) {
  const std::vector<const Case*> cases = take_cases(scenario, given);
  Binding binding = bind_cases(scenario, cases);
  for (const auto& [name, text] : given) {
    const auto use = scenario.uses.find(name);
    if (use == scenario.uses.end()) refuse(scenario.source.path, "there is no parameter '{}'", name);
    const std::string_view typed = text;
    binding.values[name] =
        at_place(scenario.source.path, name, [&] { return scenario::canonical(use->second, typed); });
  }
  for (const Sweep* sweep : sweeps_under(scenario, cases)) {
    const std::vector<std::string> values = sweep_values(*sweep, scenario.uses.at(sweep->parameter), ranks);
    const std::string& value = binding.values.try_emplace(sweep->parameter, values.front()).first->second;
    if (values.size() > 1 || value != values.front()) binding.shown.push_back(sweep->parameter);
  }
  return binding;
}

}  // namespace crosstalk::plan
