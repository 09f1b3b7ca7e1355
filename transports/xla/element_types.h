#pragma once

#include <string_view>

#include "kernels/elements/data_type.h"
#include "transports/xla/c_api.h"

namespace collbench::xla {

struct XlaElementType {
  std::string_view name;  ///< In StableHLO.
  BufferType buffer_type;
};

inline XlaElementType element_type_of(DataType dtype) {
  // clang-format off
  switch (dtype) {
    case DataType::kFloat64: return {"f64", BufferType::kF64};
    case DataType::kFloat16: return {"f16", BufferType::kF16};
    case DataType::kBFloat16: return {"bf16", BufferType::kBF16};
    case DataType::kFloat8E4M3: return {"f8E4M3FN", BufferType::kF8E4M3FN};
    case DataType::kFloat8E5M2: return {"f8E5M2", BufferType::kF8E5M2};
    case DataType::kInt8: return {"i8", BufferType::kS8};
    case DataType::kInt16: return {"i16", BufferType::kS16};
    case DataType::kInt32: return {"i32", BufferType::kS32};
    case DataType::kInt64: return {"i64", BufferType::kS64};
    case DataType::kUInt8: return {"ui8", BufferType::kU8};
    case DataType::kUInt16: return {"ui16", BufferType::kU16};
    case DataType::kUInt32: return {"ui32", BufferType::kU32};
    case DataType::kUInt64: return {"ui64", BufferType::kU64};
    case DataType::kFloat32: break;
  }
  // clang-format on
  return {"f32", BufferType::kF32};
}

}  // namespace collbench::xla
