#include <algorithm>

#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

device::Gemm gemm_shape(const Args& args, const Place& place) {
  const std::int64_t usual = place.info.is_host ? 128 : 2048;
  const std::int64_t n = args.integer("n") > 0 ? args.integer("n") : usual;
  const auto side = [&](std::string_view key) { return args.integer(key) > 0 ? args.integer(key) : n; };
  const bool automatic = args.text("type") == "auto";
  return {
      automatic ? place.info.gemm_type : choice_of<device::DataType>(args, "type", device::data_type_names),
      static_cast<int>(scaled(args, side("m"), place)), static_cast<int>(side("n")),
      static_cast<int>(side("k"))};
}

/// Of a, b and c.
std::array<std::int64_t, 3> matrix_bytes(const device::Gemm& gemm) {
  const std::int64_t width = device::format_of(gemm.type).bytes;
  return {width * gemm.m * gemm.k, width * gemm.n * gemm.k, width * gemm.m * gemm.n};
}

class Gemm final : public Op {
 public:
  explicit Gemm(const Setup& setup)
      : gemm_(gemm_shape(setup.args, setup.place)),
        passes_(setup.args.integer("passes")),
        regions_(setup.regions),
        library_(setup.device().gemm_library()) {
    const auto bytes = matrix_bytes(gemm_);
    for (std::size_t i = 0; i < 2; ++i) {
      inputs.push_back({regions_[i], {0, bytes[i]}, {Pattern::Kind::noise, gemm_.type, setup.seed + i}});
    }
    // Working out all of the product would take far longer than the GEMM, so its first and last columns stand
    // for it.
    const std::int64_t column_bytes = bytes[2] / gemm_.n;
    for (const std::int64_t column : {0, gemm_.n - 1}) {
      outputs.push_back({regions_[2],
                         {column * column_bytes, column_bytes},
                         {.kind = Pattern::Kind::product,
                          .type = gemm_.type,
                          .seed = setup.seed,
                          .step = column,
                          .length = gemm_.k}});
    }
  }

  void issue(const Turn& turn) override {
    for (std::int64_t slot = turn.iteration * passes_; slot < (turn.iteration + 1) * passes_; ++slot) {
      gemm_.a = regions_[0].slot(slot);
      gemm_.b = regions_[1].slot(slot);
      gemm_.c = regions_[2].slot(slot);
      turn.lane.multiply(gemm_);
    }
  }

  [[nodiscard]] transport::Detail detail() const override {
    return {{"type", std::string(device::data_type_names[static_cast<std::size_t>(gemm_.type)])},
            {"library", library_}};
  }

  static Description describe(const Args& args, const Place& place) {
    const device::Gemm gemm = gemm_shape(args, place);
    Description description{.timing = Timing::events, .launches = args.integer("passes")};
    for (const std::int64_t bytes : matrix_bytes(gemm))
      description.needs.push_back({Pool::device, bytes, true});
    description.flops = 2.0 * gemm.m * gemm.n * gemm.k * static_cast<double>(args.integer("passes"));
    description.longest = time_to_compute(description.flops, place);
    if (place.info.is_host && gemm.type != device::DataType::f32) {
      description.unsupported = "the CPU device multiplies only floats";
    }
    return description;
  }

 private:
  device::Gemm gemm_;
  std::int64_t passes_;
  std::vector<transport::Region> regions_;
  std::string library_;
};

}  // namespace

Kind gemm_kind() {
  constexpr std::int64_t longest_side = 1 << 20;
  return {
      {"gemm", "a matrix product by cuBLAS, of m x k by k x n",
       with_load_keys(
           {{"n",
             KeyType::integer,
             "0",
             "columns; 0 is 2048 on a GPU and 128 on the CPU device",
             {},
             0,
             longest_side},
            {"m", KeyType::integer, "0", "rows, which strong scaling divides; 0 is n", {}, 0, longest_side},
            {"k", KeyType::integer, "0", "0 is n", {}, 0, longest_side},
            {"type",
             KeyType::choice,
             "auto",
             "`auto` is bfloat16 on a GPU and float on the CPU device",
             {"auto", "bfloat16", "half", "float"}}})},
      Gemm::describe,
      make_op<Gemm>};
}

}  // namespace crosstalk::ops
