#include "cluster/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace crosstalk::cluster {
namespace {

int poll_timeout(Duration time) {
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(time).count());
}

}  // namespace

Signals::Signals() {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) sigaddset(&taken, signal);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&taken, SIGHUP);  // nohup stays in force
  pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  signals_.reset(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  woken_.reset(eventfd(0, EFD_CLOEXEC));
  if (!signals_ || !woken_)
    throw std::system_error(errno, std::generic_category(), "cannot wait for signals");
}

int Signals::wait(Duration patience) const {
  std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {woken_.get(), POLLIN, 0}}};
  poll(sources.data(), sources.size(), poll_timeout(patience));
  signalfd_siginfo signal{};
  return read(signals_.get(), &signal, sizeof signal) == sizeof signal ? static_cast<int>(signal.ssi_signo)
                                                                       : 0;
}

bool Signals::sleep(Duration time) const {
  pollfd source{woken_.get(), POLLIN, 0};
  return poll(&source, 1, poll_timeout(time)) <= 0;
}

void Signals::wake() const { eventfd_write(woken_.get(), 1); }

}  // namespace crosstalk::cluster
