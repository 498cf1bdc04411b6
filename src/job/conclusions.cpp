#include "job/conclusions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <thread>

#include "analysis/summary/run.hpp"
#include "analysis/verdict/verdict.hpp"
#include "job/messages.hpp"

namespace crosstalk::job {
namespace {

constexpr Duration longest_analysis = std::chrono::minutes(30);

ExitStatus report_failure(const std::string& scenario, const std::function<ExitStatus()>& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    say(fmt::format("cannot work out the verdicts of '{}': {}", scenario, error.what()));
    return ExitStatus::failure;
  }
}

}  // namespace

void Conclusions::analyse(const std::string& scenario, const std::function<ExitStatus()>& work) {
  using namespace std::chrono_literals;
  std::future<ExitStatus> result;
  if (world_->is_root())
    result = std::async(std::launch::async, [&] { return report_failure(scenario, work); });
  // The ranks keep meeting, so that the watchdog lets a long analysis be and still notices a dead rank.
  const std::int64_t start_ns = now_ns();
  for (Duration pause = 1ms;; pause = std::min<Duration>(pause * 5 / 4, 100ms)) {
    if (since(start_ns) < longest_analysis) guard_->step("analysing", pause);
    std::this_thread::sleep_for(pause);
    if (!world_->any(result.valid() && result.wait_for(0s) != std::future_status::ready)) break;
  }
  const ExitStatus own = result.valid() ? result.get() : ExitStatus::fine;
  status_ = std::max(status_, static_cast<ExitStatus>(world_->max(static_cast<int>(own))));
}

std::vector<std::string> Conclusions::follow_ups(const std::string& scenario) {
  std::vector<std::string> wanted;
  analyse(scenario, [&] {
    wanted = analysis::follow_ups(analysis::Run(folder_), scenario);
    return ExitStatus::fine;
  });
  wanted.resize(world_->max(std::ssize(wanted)));
  for (std::string& params : wanted) params = world_->broadcast(params);
  return wanted;
}

void Conclusions::print_verdicts(const std::string& scenario) {
  analyse(scenario, [&] {
    const std::vector<analysis::Verdict> verdicts = analysis::verdicts(analysis::Run(folder_), scenario);
    for (const analysis::Verdict& verdict : verdicts) std::cout << '\n' << analysis::format_verdict(verdict);
    std::cout << std::flush;
    return std::ranges::any_of(verdicts, &analysis::Verdict::finding) ? ExitStatus::finding
                                                                      : ExitStatus::fine;
  });
}

}  // namespace crosstalk::job
