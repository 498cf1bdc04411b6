// How often diagnosis names a rank or link that is 8% slow, and how often it accuses a healthy cluster, on
// simulated runs of the `health` scenario.

#include <fmt/format.h>

#include <future>
#include <thread>

#include "cli/arguments.hpp"
#include "core/units.hpp"
#include "tests/analysis/diagnose/simulation.hpp"

namespace {

using namespace crosstalk;
using namespace crosstalk::analysis;

void print_row(const Simulated& settings, const NoisePool& noise, int runs, bool retest) {
  const int workers = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  std::vector<Outcome> outcomes(static_cast<std::size_t>(runs));
  std::vector<std::future<void>> work(static_cast<std::size_t>(workers));
  for (int worker = 0; worker < workers; ++worker) {
    work[worker] = std::async(std::launch::async, [&, worker] {
      for (int run = worker; run < runs; run += workers)
        outcomes[run] = Simulation(settings, noise, run).outcome(retest);
    });
  }
  for (std::future<void>& part : work) part.get();
  const auto percent = [&](bool Outcome::* what) {
    return 100.0 * static_cast<double>(std::ranges::count(outcomes, true, what)) / runs;
  };
  fmt::print("{:>6} {:>6} {:>11.1f}% {:>11.1f}% {:>11.2f}% {:>12.2f}%\n", settings.ranks, runs,
             percent(&Outcome::rank_named), percent(&Outcome::link_named), percent(&Outcome::other_named),
             percent(&Outcome::false_alarm));
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  Simulated settings;
  int runs = 1000;
  int most_ranks = 4096;
  std::string correlation = "80%";
  bool no_retest = false;
  std::vector<const char*> words(argv, argv + argc);
  words.insert(words.begin() + 1, "diagnosis_power");
  cli::Arguments arguments(words, "Try diagnosis on simulated runs with 2% noise and 1% spread");
  arguments.add("--runs", runs, "For each number of ranks").range(1, 1'000'000);
  arguments.add("--ranks", most_ranks, "The largest job").range(64, 65536);
  arguments.add("--samples", settings.samples, "Traced iterations a point").range(1, 100'000);
  arguments.add("--correlation", correlation, "Of the noise of consecutive iterations");
  arguments.flag("--no-retest", no_retest, "Judge the sweep alone, without measuring suspects again");
  arguments.parse({"diagnosis_power --runs 200 --correlation 90%"});
  settings.correlation = std::min(parse_percent(correlation), 1.0);
  const NoisePool noise(settings, 1 << 17);

  fmt::print("{:>6} {:>6} {:>12} {:>12} {:>12} {:>13}\n", "ranks", "runs", "rank named", "link named",
             "other named", "false alarms");
  for (settings.ranks = 64; settings.ranks <= most_ranks; settings.ranks *= 4)
    print_row(settings, noise, runs, !no_retest);
  return 0;
} catch (const cli::HelpWanted& help) {
  fmt::print("{}", help.text);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "diagnosis_power: {}\n", error.what());
  return 2;
}
