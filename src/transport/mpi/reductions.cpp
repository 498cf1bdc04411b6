#include "transport/mpi/reductions.hpp"

namespace crosstalk::transport {
namespace {

using device::DataType;
using device::Reduction;

template <DataType Type, Reduction Kind>
void reduce_narrow(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  constexpr device::Format format = device::format_of(Type);
  for (std::int64_t at = 0; at < std::int64_t{*count} * format.bytes; at += format.bytes) {
    const auto value = [&](void* data) {
      return device::decode(format, device::load_element(static_cast<std::byte*>(data) + at, format.bytes));
    };
    device::store_element(static_cast<std::byte*>(in_out) + at, format.bytes,
                          device::encode(format, device::combine(Kind, value(in), value(in_out))));
  }
}

template <DataType Type>
MPI_User_function* narrow_function(Reduction reduction) {
  switch (reduction) {
    case Reduction::prod: return reduce_narrow<Type, Reduction::prod>;
    case Reduction::max: return reduce_narrow<Type, Reduction::max>;
    case Reduction::min: return reduce_narrow<Type, Reduction::min>;
    default: return reduce_narrow<Type, Reduction::sum>;
  }
}

/// Null for a type that MPI has.
MPI_User_function* own_function(DataType type, Reduction reduction) {
  switch (type) {
    case DataType::f16: return narrow_function<DataType::f16>(reduction);
    case DataType::bf16: return narrow_function<DataType::bf16>(reduction);
    case DataType::f8e4m3: return narrow_function<DataType::f8e4m3>(reduction);
    case DataType::f8e5m2: return narrow_function<DataType::f8e5m2>(reduction);
    default: return nullptr;
  }
}

MPI_Datatype mpi_type(DataType type) {
  switch (type) {
    case DataType::i8: return MPI_INT8_T;
    case DataType::i32: return MPI_INT32_T;
    case DataType::u32: return MPI_UINT32_T;
    case DataType::i64: return MPI_INT64_T;
    case DataType::u64: return MPI_UINT64_T;
    case DataType::f32: return MPI_FLOAT;
    case DataType::f64: return MPI_DOUBLE;
    default: return device::format_of(type).bytes == 2 ? MPI_UINT16_T : MPI_UINT8_T;
  }
}

MPI_Op mpi_op(Reduction reduction) {
  switch (reduction) {
    case Reduction::prod: return MPI_PROD;
    case Reduction::max: return MPI_MAX;
    case Reduction::min: return MPI_MIN;
    default: return MPI_SUM;
  }
}

}  // namespace

MpiReduction::MpiReduction(DataType type, Reduction reduction)
    : type_(mpi_type(type)), op_(mpi_op(reduction)) {
  if (MPI_User_function* function = own_function(type, reduction)) {
    CROSSTALK_MPI_CALL(MPI_Op_create, function, 1, own_op_.out());
    op_ = own_op_.get();
  }
}

void scale_elements(DataType type, std::byte* data, std::int64_t bytes, int numerator, int denominator) {
  const device::Format format = device::format_of(type);
  for (std::byte* at = data; at < data + bytes; at += format.bytes) {
    const double value = device::decode(format, device::load_element(at, format.bytes));
    device::store_element(at, format.bytes, device::encode(format, value * numerator / denominator));
  }
}

bool mpi_stages(const Transfer& transfer, bool device_is_host, bool mpi_reads_device) {
  const bool reducing = reduces(transfer.collective);
  // Weights are applied to a copy, so that the source stays as it is.
  if (reducing && transfer.reduction == Reduction::mulsum) return true;
  const bool host_work =
      reducing &&
      (transfer.reduction == Reduction::avg || own_function(transfer.type, transfer.reduction) != nullptr ||
       (transfer.in_place && transfer.collective == Collective::reduce_scatter));
  return !device_is_host && (!mpi_reads_device || host_work);
}

}  // namespace crosstalk::transport
