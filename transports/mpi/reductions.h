#pragma once

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "transports/mpi/library.h"

namespace collbench::mpi {

/// MPI has no such type, so it travels as an unsigned integer and collbench does the arithmetic.
bool is_supplied(DataType dtype);

MpiType datatype_for(DataType dtype);

/// The library's operator, or one made for a supplied type. For `avg` it is a sum.
class ReduceOp {
 public:
  ReduceOp(DataType dtype, Op op);
  ReduceOp(const ReduceOp&) = delete;
  ReduceOp& operator=(const ReduceOp&) = delete;
  ~ReduceOp();

  MpiOp get() const { return op_; }

 private:
  const MpiLibrary& mpi_ = library();
  MpiOp op_{};
  bool owned_;
};

}  // namespace collbench::mpi
