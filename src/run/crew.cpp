#include "run/crew.hpp"

#include <climits>

namespace crosstalk::run {

Crew::~Crew() {
  task_ = nullptr;
  ++round_;
  round_.notify_all();
}

void Crew::run(int members, const std::function<void(int)>& task) {
  if (members == 1) {
    task(0);
    return;
  }
  while (std::ssize(helpers_) + 1 < members) {
    helpers_.emplace_back(&Crew::serve, this, static_cast<int>(helpers_.size()) + 1, round_.load());
  }
  task_ = task;
  members_ = members;
  awake_ = 0;
  busy_ = static_cast<int>(helpers_.size());
  ++round_;
  round_.notify_all();
  perform(0);
  for (int busy = busy_; busy > 0; busy = busy_) busy_.wait(busy);
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void Crew::perform(int member) {
  // Waking takes tens of microseconds, which must not fall inside the batch.
  ++awake_;
  while (awake_ < members_) std::this_thread::yield();
  task_(member);
}

void Crew::serve(int member, int seen) {
  for (;; ++seen) {
    while (round_ == seen) round_.wait(seen);  // ThreadSanitizer cannot see the loads inside wait()
    if (!task_) return;
    try {
      if (member < members_) perform(member);
      --busy_;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      busy_ = INT_MIN / 2;
    }
    busy_.notify_all();
  }
}

}  // namespace crosstalk::run
