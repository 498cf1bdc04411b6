// The rules that ops and transports rely on, checked alike on every device.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

#include "core/error.hpp"
#include "device/device.hpp"
#include "device/kernels.hpp"
#include "device/relay.hpp"

namespace crosstalk::device {
namespace {

using namespace std::chrono_literals;

class Contract : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    prepare_environment();
    if (GetParam() == Backend::cuda && take_inventory().gpus.empty()) GTEST_SKIP() << "no GPU";
    setenv("CROSSTALK_CPU_JITTER", "200us", 1);
    device = open_device(GetParam(), 0);
    a = device->make_lane({});
    b = device->make_lane({});
    flags_ = device->allocate(Memory::pinned, 4096);
    std::memset(flags_.get(), 0, 4096);
  }

  std::uint32_t& flag(int index) { return reinterpret_cast<std::uint32_t*>(flags_.get())[index]; }
  void hold(Lane& lane, int index) {
    lane.signal(std::array{FlagStep{FlagStep::Action::await, &flag(index), 1}});
  }
  void raise(Lane& lane, int index) {
    lane.signal(std::array{FlagStep{FlagStep::Action::set, &flag(index), 1}});
  }
  void release(int index) { store_shared(flag(index), 1U); }

  /// Runs a launch with a stamp in device memory, and returns the stamp.
  template <class Launch>
  Stamp stamped(Lane& lane, Launch launch) {
    const Buffer room = device->allocate(Memory::device, sizeof(Stamp));
    Stamp stamp;
    lane.copy(room.get(), &stamp, sizeof stamp);
    launch(Stamps{reinterpret_cast<Stamp*>(room.get())});
    lane.copy(&stamp, room.get(), sizeof stamp);
    lane.synchronize();
    return stamp;
  }

  std::unique_ptr<Device> device;
  std::unique_ptr<Lane> a;
  std::unique_ptr<Lane> b;

 private:
  Buffer flags_;
};

TEST_P(Contract, CopiesThroughEveryMemoryAtEveryAlignment) {
  constexpr int size = 100'003;
  std::vector<std::uint8_t> data(size);
  std::ranges::generate(data,
                        [n = 0U]() mutable { return static_cast<std::uint8_t>((++n * 2654435761U) >> 24); });
  const Buffer pinned = device->allocate(Memory::pinned, size + 16);
  const Buffer first = device->allocate(Memory::device, size + 16);
  const Buffer second = device->allocate(Memory::device, size + 16);
  for (const int shift : {0, 1, 4}) {
    std::memset(pinned.get(), 0, size + 16);
    a->copy(first.get(), data.data(), size);
    launch_copy(*a, second.get() + shift, first.get(), size, 3);
    launch_copy(*a, pinned.get(), second.get() + shift, size, 0);
    a->synchronize();
    EXPECT_EQ(std::memcmp(pinned.get(), data.data(), size), 0) << shift;
    EXPECT_EQ(pinned.get()[size], std::byte{0});
  }
}

TEST_P(Contract, TheHostGoesOnAndLanesAreIndependent) {
  const auto held = device->make_event({});
  EXPECT_TRUE(held->done());
  hold(*a, 0);
  a->record(*held);
  raise(*b, 1);
  b->synchronize();
  EXPECT_EQ(load_shared(flag(1)), 1U);
  EXPECT_FALSE(held->done());
  release(0);
  held->wait();
  EXPECT_TRUE(held->done());
}

TEST_P(Contract, AWaitIsForTheRecordingThatItSaw) {
  const auto event = device->make_event({});
  hold(*a, 0);
  a->record(*event);
  b->wait(*event);
  raise(*b, 2);
  hold(*a, 1);
  a->record(*event);
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(load_shared(flag(2)), 0U);
  release(0);
  b->synchronize();
  EXPECT_EQ(load_shared(flag(2)), 1U);
  EXPECT_FALSE(event->done());
  release(1);
  a->synchronize();
}

TEST_P(Contract, AHostFunctionRunsBetweenItsNeighbours) {
  std::array<std::uint32_t, 2> seen{9, 9};
  const std::function<void()> look = [&] { seen = {load_shared(flag(0)), load_shared(flag(1))}; };
  raise(*a, 0);
  a->call(look, false);
  raise(*a, 1);
  a->synchronize();
  EXPECT_EQ(seen, (std::array<std::uint32_t, 2>{1, 0}));
}

TEST_P(Contract, StampsAndEventsLieWithinTheHostsOwnTimes) {
  const auto before = device->make_event({.timed = true});
  const auto after = device->make_event({.timed = true});
  const ClockReading clock = device->read_clock();
  const std::int64_t issued = now_ns();
  const Stamp stamp = stamped(*a, [&](Stamps stamps) {
    a->record(*before);
    launch_spin(*a, 2ms, {4, 32}, stamps);
    a->record(*after);
  });
  const std::int64_t ended = now_ns();
  const std::int64_t offset = clock.host_ns - clock.device_ns;
  const std::int64_t slack = clock.error_ns + clock.event_error_ns;
  EXPECT_GE(stamp.end_ns() - stamp.start_ns(), 2'000'000);
  EXPECT_LE(issued, before->time_ns() + offset + slack);
  EXPECT_LE(before->time_ns(), stamp.start_ns() + slack);
  EXPECT_LE(stamp.end_ns(), after->time_ns() + slack);
  EXPECT_LE(after->time_ns() + offset, ended + slack);
  EXPECT_NEAR(after->ns_since(*before), after->time_ns() - before->time_ns(), 100);
}

TEST_P(Contract, MultipliesRowsByRows) {
  const std::array<float, 12> inputs{1, 2, 3, 4, 5, 6, /* b: */ 1, 0, -1, 2, 2, 2};
  const Buffer room = device->allocate(Memory::device, 4096);
  a->copy(room.get(), inputs.data(), 24);
  a->copy(room.get() + 256, &inputs[6], 24);
  a->multiply({DataType::f32, 2, 2, 3, room.get(), room.get() + 256, room.get() + 512});
  std::array<float, 4> product{};
  a->copy(product.data(), room.get() + 512, sizeof product);
  a->synchronize();
  EXPECT_EQ(product, (std::array<float, 4>{-2, -2, 12, 30}));
}

TEST_P(Contract, ARelayRunsTasksInOrderAndKeepsTheirErrors) {
  Relay relay(*device, 30s);
  std::vector<std::uint32_t> seen;
  const auto note = [&](std::uint32_t argument) { seen.push_back(argument); };
  const auto by_value = relay.add(note, Relay::Way::stream_value);
  const auto by_kernel = relay.add(note, Relay::Way::mailbox);
  const auto failing = relay.add([](std::uint32_t) { throw RunError("broken"); }, Relay::Way::stream_value);
  relay.enqueue(*a, by_value, 7);
  relay.enqueue(*a, by_kernel, 0);
  relay.enqueue(*a, by_value, 3);
  a->synchronize();
  EXPECT_EQ(seen, (std::vector<std::uint32_t>{7, 0, 3}));
  EXPECT_NO_THROW(relay.check());
  relay.enqueue(*a, failing, 0);
  a->synchronize();
  EXPECT_THROW(relay.check(), RunError);
}

TEST_P(Contract, AMailboxThatNoOneAnswersGivesUp) {
  const Stamp stamp = stamped(*a, [&](Stamps stamps) { launch_mailbox(*a, flag(0), 5, 3ms, stamps.whole); });
  EXPECT_EQ(load_shared(flag(0)), 5U);
  EXPECT_GE(stamp.end_ns() - stamp.start_ns(), 3'000'000);
}

TEST_P(Contract, AGraphRunsOnlyWhenLaunchedOrIsRefused) {
  const auto capture = [&] { return device->capture(*a, [&] { raise(*a, 0); }); };
  if (!device->info().has_graphs) {
    EXPECT_THROW(capture(), Unsupported);
    return;
  }
  const Graph graph = capture();
  for (int launch = 0; launch < 2; ++launch) {
    EXPECT_EQ(load_shared(flag(0)), 0U);
    graph();
    a->synchronize();
    EXPECT_EQ(std::exchange(flag(0), 0), 1U);
  }
}

INSTANTIATE_TEST_SUITE_P(Device, Contract, testing::Values(Backend::cpu, Backend::cuda),
                         [](const auto& run) { return run.param == Backend::cpu ? "cpu" : "cuda"; });

}  // namespace
}  // namespace crosstalk::device
