#pragma once

#include <mpi.h>

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"

namespace collbench::mpi {

/// MPI has no such type, so it travels as an unsigned integer and collbench does the arithmetic.
bool is_supplied(DataType dtype);

MPI_Datatype datatype_for(DataType dtype);

/// The library's operator, or one made for a supplied type. For `avg` it is a sum.
class ReduceOp {
 public:
  ReduceOp(DataType dtype, Op op);
  ReduceOp(const ReduceOp&) = delete;
  ReduceOp& operator=(const ReduceOp&) = delete;
  ~ReduceOp();

  MPI_Op get() const { return op_; }

 private:
  MPI_Op op_ = MPI_OP_NULL;
  bool owned_;
};

}  // namespace collbench::mpi
