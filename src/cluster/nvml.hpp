#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/nvml_api.hpp"
#include "core/handle.hpp"
#include "core/shared_library.hpp"

namespace crosstalk::cluster {

constexpr const char* nvml_library = "libnvidia-ml.so.1";

/// NVIDIA's management library. Every query is optional: the library, the function, the GPU or the counter
/// may be missing, and then there is no answer. Nothing throws.
class Nvml : Pinned {
 public:
  explicit Nvml(const std::string& library = nvml_library);
  ~Nvml();

  /// Why nothing will be answered, or "".
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] std::string driver_version() const;
  /// Null if there is no such GPU.
  [[nodiscard]] nvml::Device* find(const std::string& uuid) const;

  /// Calls `function(arguments...)`, whose types must be exactly those of its prototype.
  template <class... Arguments>
  nvml::Status call(const char* function, Arguments... arguments) const {
    auto* address = problem_.empty() ? library_->find<nvml::Status(Arguments...)>(function) : nullptr;
    return address != nullptr ? address(arguments...) : -1;
  }
  /// For the usual `function(device, arguments..., &answer)`.
  template <class Answer = unsigned, class... Arguments>
  std::optional<Answer> ask(const char* function, nvml::Device* device, Arguments... arguments) const {
    Answer answer{};
    if (device == nullptr || call(function, device, arguments..., &answer) != nvml::success) return {};
    return answer;
  }
  /// For `function(arguments..., buffer, length)`; "" without an answer.
  template <class... Arguments>
  std::string text(const char* function, Arguments... arguments) const {
    constexpr unsigned length = 96;
    std::array<char, length + 1> buffer{};
    return call(function, arguments..., buffer.data(), length) == nvml::success ? buffer.data() : "";
  }

  /// The values of several fields from one call, with NaN for each that is missing.
  [[nodiscard]] std::vector<double> fields(nvml::Device* device, std::span<nvml::FieldValue> wanted) const;
  [[nodiscard]] double field(nvml::Device* device, nvml::Field field, unsigned scope = 0) const;

 private:
  std::optional<SharedLibrary> library_;
  std::string problem_;
};

}  // namespace crosstalk::cluster
