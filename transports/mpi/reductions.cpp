#include "transports/mpi/reductions.h"

#include "kernels/elements/arithmetic.h"
#include "kernels/host/reduce.h"
#include "transports/mpi/handles.h"

namespace collbench::mpi {
namespace {

/// MPI passes a callback no data of ours, so each type and operator has a function of its own.
template <DataType kType, Op kStep>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature.
void combine_into(void* in, void* in_out, int* count, MPI_Datatype* /*datatype*/) {
  auto* const out = static_cast<std::byte*>(in_out);
  host_reduce(
      {kType, kStep, out, static_cast<std::byte*>(in), out, static_cast<std::size_t>(*count)});
}

template <DataType kType>
MPI_User_function* callback_for(Op op) {
  return with_step(op, [](auto step) { return &combine_into<kType, decltype(step)::value>; });
}

MPI_User_function* callback_for(DataType dtype, Op op) {
  if (dtype == DataType::kFloat16) return callback_for<DataType::kFloat16>(op);
  if (dtype == DataType::kBFloat16) return callback_for<DataType::kBFloat16>(op);
  if (dtype == DataType::kFloat8E4M3) return callback_for<DataType::kFloat8E4M3>(op);
  return callback_for<DataType::kFloat8E5M2>(op);
}

}  // namespace

bool is_supplied(DataType dtype) { return format_of(dtype).is_float() && size_of(dtype) < 4; }

// Fixed-width types only: Open MPI before 4.1.5 compares MPI_UNSIGNED_LONG as signed.
MPI_Datatype datatype_for(DataType dtype) {
  if (dtype == DataType::kFloat32) return MPI_FLOAT;
  if (dtype == DataType::kFloat64) return MPI_DOUBLE;
  const bool is_signed = format_of(dtype).is_signed && !is_supplied(dtype);
  switch (size_of(dtype)) {
    case 1:
      return is_signed ? MPI_INT8_T : MPI_UINT8_T;
    case 2:
      return is_signed ? MPI_INT16_T : MPI_UINT16_T;
    case 4:
      return is_signed ? MPI_INT32_T : MPI_UINT32_T;
    default:
      return is_signed ? MPI_INT64_T : MPI_UINT64_T;
  }
}

ReduceOp::ReduceOp(DataType dtype, Op op) : owned_(is_supplied(dtype)) {
  if (owned_) {
    // Declared commutative, so that the library picks the algorithms it uses for its own types.
    require(MPI_Op_create(callback_for(dtype, op), 1, &op_), "MPI_Op_create");
  } else if (op == Op::kMin || op == Op::kMax) {
    op_ = op == Op::kMin ? MPI_MIN : MPI_MAX;
  } else {
    op_ = op == Op::kProd ? MPI_PROD : MPI_SUM;
  }
}

ReduceOp::~ReduceOp() {
  if (owned_) MPI_Op_free(&op_);
}

}  // namespace collbench::mpi
