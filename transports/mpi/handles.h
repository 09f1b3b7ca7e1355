#pragma once

#include <exception>

#include "transports/mpi/library.h"

namespace collbench::mpi {

/// Owns a communicator. It is not freed while an exception unwinds, as freeing is collective and
/// the other ranks may never get there.
class OwnedComm {
 public:
  explicit OwnedComm(MpiComm comm) : comm_(comm), is_world_(comm == mpi_.handle(kCommWorld)) {
    mpi_(mpi_.comm_rank, comm, &rank_);
    mpi_(mpi_.comm_size, comm, &size_);
  }
  OwnedComm(const OwnedComm&) = delete;
  OwnedComm& operator=(const OwnedComm&) = delete;
  ~OwnedComm() {
    if (!is_world_ && std::uncaught_exceptions() == 0) mpi_.comm_free.address(&comm_);
  }

  MpiComm get() const { return comm_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

 private:
  const MpiLibrary& mpi_ = library();
  MpiComm comm_;
  bool is_world_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace collbench::mpi
