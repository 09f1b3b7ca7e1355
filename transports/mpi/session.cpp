#include <limits>
#include <stdexcept>

#include "transports/mpi/control_variables.h"
#include "transports/mpi/handles.h"
#include "transports/mpi/mpi_transport.h"

namespace collbench::mpi {
namespace {

class Initialisation {
 public:
  // Open MPI 4 takes locks at any level above SINGLE, which would slow the calls being timed.
  explicit Initialisation(bool other_ranks_run) {
    int provided = 0;
    if (other_ranks_run) {
      mpi_(mpi_.init_thread, nullptr, nullptr, kThreadFunneled, &provided);
    } else {
      mpi_(mpi_.init, nullptr, nullptr);
    }
    // The default handler exits with the error's number, which could read as one of our codes.
    mpi_(mpi_.comm_set_errhandler, mpi_.handle(kCommWorld), mpi_.handle(kErrorsReturn));
  }
  Initialisation(const Initialisation&) = delete;
  Initialisation& operator=(const Initialisation&) = delete;
  ~Initialisation() {
    if (std::uncaught_exceptions() > 0) return;
    close_variables();
    mpi_.finalize.address();
  }

  MpiComm duplicate_world() const {
    MpiComm comm{};
    mpi_(mpi_.comm_dup, mpi_.handle(kCommWorld), &comm);
    return comm;
  }

 private:
  const MpiLibrary& mpi_ = library();
};

/// Point-to-point messages only, so that a broken collective cannot touch a verdict.
class MpiControl final : public StarControl {
 public:
  explicit MpiControl(bool other_ranks_run)
      : session_(other_ranks_run), comm_(session_.duplicate_world()) {}

  int index() const override { return comm_.rank(); }
  int size() const override { return comm_.size(); }

 private:
  void send_to(int member, const std::string& message) override {
    if (message.size() > std::numeric_limits<int>::max())
      throw std::runtime_error("a control message is too long");
    mpi_(mpi_.send, message.data(), static_cast<int>(message.size()), char_, member, 0,
         comm_.get());
  }

  std::string receive_from(int member) override {
    MpiStatus status{};
    int length = 0;
    mpi_(mpi_.probe, member, 0, comm_.get(), &status);
    mpi_(mpi_.get_count, &status, char_, &length);
    std::string message(length, '\0');
    mpi_(mpi_.recv, message.data(), length, char_, member, 0, comm_.get(), mpi_.status_ignore);
    return message;
  }

  const MpiLibrary& mpi_ = library();
  MpiType char_ = mpi_.handle(kCharType);
  Initialisation session_;
  OwnedComm comm_;
};

}  // namespace

std::unique_ptr<Control> start_mpi(bool other_ranks_run) {
  return std::make_unique<MpiControl>(other_ranks_run);
}

}  // namespace collbench::mpi
