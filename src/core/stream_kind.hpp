#pragma once

namespace crosstalk {

/// CUDA's three kinds of stream, in the order of the choices of a lane's `stream`.
enum class StreamKind { non_blocking, legacy, per_thread };

}  // namespace crosstalk
