#include <array>
#include <cstdlib>

#include "transports/mpi/installs.h"
#include "transports/mpi/mpi_transport.h"
#include "transports/mpi/tuned.h"

namespace collbench::mpi {
namespace {

Words mpirun_command(int processes) {
  // Variables rather than flags, which other MPIs' launchers would refuse. The user's own win.
  setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 0);
  setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 0);
  setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", 0);
  setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);
  // Without this, mpirun insists on an ssh that one host has no use for.
  setenv("OMPI_MCA_plm_rsh_agent", "ssh : rsh : /bin/false", 0);
  return {launcher_of(library().file, *library().abi), "-n", std::to_string(processes)};
}

std::string describe(const TransportOptions& options) {
  const MpiLibrary& mpi = load_library(options);
  return mpi.version + " at " + mpi.file;
}

constexpr std::array kDevices = {DeviceKind::kCpu, DeviceKind::kCuda};
constexpr std::array kMpiOptions = {TransportOption{
    kLibraryOption, "PATH", "The MPI to load: a file, an install, or a Python environment"}};
constexpr Bootstrap kBootstrap = {"MPI_Init", kLibraryOption, describe, mpirun_command, start_mpi};

}  // namespace

extern const TransportDescriptor kDescriptor = {
    .name = "mpi",
    .ranks = TransportDescriptor::Ranks::kProcesses,
    .devices = kDevices,
    .options = kMpiOptions,
    .settings = {.recorded = "OMPI_MCA_ MPIR_CVAR_ I_MPI_ UCX_ UCC_ FI_ HCOLL_ SHARP_",
                 .never_recorded =
                     "OMPI_MCA_orte_ OMPI_MCA_ess OMPI_MCA_pmix OMPI_MCA_initial_wdir "
                     "OMPI_MCA_shmem_RUNTIME MPIR_CVAR_CH3_INTERFACE_HOSTNAME I_MPI_HYDRA_UUID "
                     "I_MPI_INFO_ FI_PSM2_UUID FI_PSM3_UUID FI_OPX_UUID",
                 .of_launcher = "OMPI_MCA_plm OMPI_MCA_rmaps OMPI_MCA_mpi_oversubscribe "
                                "I_MPI_HYDRA_ I_MPI_PIN_INFO I_MPI_PIN_MAPPING",
                 .rules_file = kRulesFile},
    .bootstrap = &kBootstrap,
    .algorithms = &kMpiAlgorithms,
    .describe = describe,
    .open = open_mpi_transport};

}  // namespace collbench::mpi
