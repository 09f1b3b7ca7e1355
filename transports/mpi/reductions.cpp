#include "transports/mpi/reductions.h"

#include "kernels/elements/arithmetic.h"
#include "kernels/host/reduce.h"

namespace collbench::mpi {
namespace {

/// MPI passes a callback no data of ours, so each type and operator has a function of its own.
template <DataType kType, Op kStep>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature.
void combine_into(void* in, void* in_out, int* count, MpiType* /*datatype*/) {
  auto* const out = static_cast<std::byte*>(in_out);
  host_reduce(
      {kType, kStep, out, static_cast<std::byte*>(in), out, static_cast<std::size_t>(*count)});
}

template <DataType kType>
UserFunction* callback_for(Op op) {
  return with_step(op, [](auto step) { return &combine_into<kType, decltype(step)::value>; });
}

UserFunction* callback_for(DataType dtype, Op op) {
  if (dtype == DataType::kFloat16) return callback_for<DataType::kFloat16>(op);
  if (dtype == DataType::kBFloat16) return callback_for<DataType::kBFloat16>(op);
  if (dtype == DataType::kFloat8E4M3) return callback_for<DataType::kFloat8E4M3>(op);
  return callback_for<DataType::kFloat8E5M2>(op);
}

}  // namespace

bool is_supplied(DataType dtype) { return format_of(dtype).is_float() && size_of(dtype) < 4; }

// Fixed-width types only: Open MPI before 4.1.5 compares MPI_UNSIGNED_LONG as signed.
MpiType datatype_for(DataType dtype) {
  const MpiLibrary& mpi = library();
  if (dtype == DataType::kFloat32) return mpi.handle(kFloatType);
  if (dtype == DataType::kFloat64) return mpi.handle(kDoubleType);
  const bool is_signed = format_of(dtype).is_signed && !is_supplied(dtype);
  switch (size_of(dtype)) {
    case 1:
      return mpi.handle(is_signed ? kInt8Type : kUInt8Type);
    case 2:
      return mpi.handle(is_signed ? kInt16Type : kUInt16Type);
    case 4:
      return mpi.handle(is_signed ? kInt32Type : kUInt32Type);
    default:
      return mpi.handle(is_signed ? kInt64Type : kUInt64Type);
  }
}

ReduceOp::ReduceOp(DataType dtype, Op op) : owned_(is_supplied(dtype)) {
  if (owned_) {
    // Declared commutative, so that the library picks the algorithms it uses for its own types.
    mpi_(mpi_.op_create, callback_for(dtype, op), 1, &op_);
  } else if (op == Op::kMin || op == Op::kMax) {
    op_ = mpi_.handle(op == Op::kMin ? kMinOp : kMaxOp);
  } else {
    op_ = mpi_.handle(op == Op::kProd ? kProdOp : kSumOp);
  }
}

ReduceOp::~ReduceOp() {
  if (owned_) mpi_.op_free.address(&op_);
}

}  // namespace collbench::mpi
