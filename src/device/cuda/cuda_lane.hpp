#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "device/cuda/api.hpp"
#include "device/device.hpp"

namespace crosstalk::device::cuda {

using EventHandle = Handle<cudaEvent_t, cudaEventDestroy>;
using StreamHandle = Handle<cudaStream_t, cudaStreamDestroy>;

/// What a device shares with its lanes and events.
struct Context {
  int ordinal = 0;
  bool capturing = false;
  /// CUDA gives only the time between two events, so all are measured from one whose time is known.
  cudaEvent_t anchor = nullptr;
  std::int64_t anchor_ns = 0;
};

class CudaEvent final : public Event {
 public:
  CudaEvent(const Context& context, EventOptions options);
  bool done() override;
  void wait() override;
  std::int64_t time_ns() override;
  std::int64_t ns_since(Event& earlier) override;

  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }
  [[nodiscard]] bool timed() const { return timed_; }

 private:
  const Context& context_;
  bool timed_;
  EventHandle event_;
};

class CudaLane final : public Lane {
 public:
  /// `owned` is empty for the default streams.
  CudaLane(const Context& context, cudaStream_t stream, StreamHandle owned, int sms);
  void launch(const Kernel& kernel, Stamps stamps) override;
  void copy(void* to, const void* from, std::int64_t bytes) override;
  void multiply(const Gemm& gemm) override;
  void record(Event& event) override;
  void wait(Event& event) override;
  void signal(std::span<const FlagStep> steps) override;
  void call(const std::function<void()>& function, bool spinning) override;
  void synchronize() override;
  void* native() override { return stream(); }
  [[nodiscard]] int sms() const override { return sms_; }

  [[nodiscard]] cudaStream_t stream() const {
    select_gpu(context_.ordinal);
    return stream_;
  }

 private:
  static cublasStatus_t destroy_blas(cublasHandle_t handle);  // not inline, which conda's flags would hide
  cublasHandle_t blas_handle();
  CUfunction function_of(const Kernel& kernel, bool stamped);

  struct Loaded {
    const void* entry = nullptr;
    CUfunction plain = nullptr;
    CUfunction stamped = nullptr;
  };

  const Context& context_;
  cudaStream_t stream_;
  StreamHandle owned_;
  int sms_;
  std::vector<Loaded> loaded_;
  Handle<void*, cudaFree> workspace_;
  Handle<cublasHandle_t, destroy_blas> blas_;
};

}  // namespace crosstalk::device::cuda
