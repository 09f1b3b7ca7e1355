#include <limits>

#include "base/text.h"
#include "transports/mpi/control_variables.h"
#include "transports/mpi/handles.h"
#include "transports/mpi/mpi_transport.h"

namespace collbench {
namespace {

using mpi::require;

class Initialisation {
 public:
  // Open MPI 4 takes locks at any level above SINGLE, which would slow the calls being timed.
  explicit Initialisation(bool other_ranks_run) {
    int provided = 0;
    require(other_ranks_run ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided)
                            : MPI_Init(nullptr, nullptr),
            "MPI_Init");
    // The default handler exits with the error's number, which could read as one of our codes.
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  }
  Initialisation(const Initialisation&) = delete;
  Initialisation& operator=(const Initialisation&) = delete;
  ~Initialisation() {
    if (std::uncaught_exceptions() > 0) return;
    mpi::close_variables();
    MPI_Finalize();
  }

  static MPI_Comm duplicate_world() {
    MPI_Comm comm = MPI_COMM_NULL;
    require(MPI_Comm_dup(MPI_COMM_WORLD, &comm), "MPI_Comm_dup");
    return comm;
  }
};

/// Point-to-point messages only, so that a broken collective cannot touch a verdict.
class MpiControl final : public StarControl {
 public:
  explicit MpiControl(bool other_ranks_run)
      : session_(other_ranks_run), comm_(Initialisation::duplicate_world()) {}

  int index() const override { return comm_.rank(); }
  int size() const override { return comm_.size(); }

 private:
  void send_to(int member, const std::string& message) override {
    if (message.size() > std::numeric_limits<int>::max())
      throw std::runtime_error("a control message is too long");
    require(MPI_Send(message.data(), static_cast<int>(message.size()), MPI_CHAR, member, 0,
                     comm_.get()),
            "MPI_Send");
  }

  std::string receive_from(int member) override {
    MPI_Status status;
    int length = 0;
    require(MPI_Probe(member, 0, comm_.get(), &status), "MPI_Probe");
    require(MPI_Get_count(&status, MPI_CHAR, &length), "MPI_Get_count");
    std::string message(length, '\0');
    require(MPI_Recv(message.data(), length, MPI_CHAR, member, 0, comm_.get(), MPI_STATUS_IGNORE),
            "MPI_Recv");
    return message;
  }

  Initialisation session_;
  mpi::OwnedComm comm_;
};

}  // namespace

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  // The banner starts "Open MPI v4.1.4, package: ..." or "MPICH Version:<tab>4.0.2<newline>...".
  std::string version(split(split(text.data(), '\n').front(), ',').front());
  std::erase(version, '\t');
  for (const std::string_view filler : {" Version:", " v"}) {
    if (const std::size_t at = version.find(filler); at != std::string::npos) {
      version = version.substr(0, at + 1) + std::string(trim(version.substr(at + filler.size())));
      break;
    }
  }
  return version;
}

std::unique_ptr<Control> start_mpi(bool other_ranks_run) {
  return std::make_unique<MpiControl>(other_ranks_run);
}

}  // namespace collbench
