#include "transports/mpi/installs.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/environment.h"
#include "base/errors.h"
#include "transports/launch/launcher.h"
#include "transports/library_search.h"

namespace collbench::mpi {
namespace {

namespace fs = std::filesystem;

// Intel MPI and MVAPICH use MPICH's own name. Debian renames it, and Cray adds the compiler's.
constexpr std::array kLibraryNames = {"libmpi.so.40",      "libmpi.so.12",   "libmpich.so.12",
                                      "libmpi_cray.so.12", "libmpi_*.so.12", "libmpi.so"};

/// Empty if there is no such file.
fs::path real_path(const fs::path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

/// By the name of a launcher or its daemon, or null if that does not tell.
const MpiAbi* abi_of_program(const fs::path& program) {
  const std::string name = program.filename();
  if (name.starts_with("orte") || name.starts_with("prte") || name.ends_with(".openmpi"))
    return &kOpenMpi;
  if (name.ends_with(".hydra") || name.ends_with(".gforker") || name.ends_with("pmi_proxy"))
    return &kMpich;
  return nullptr;
}

/// The nearest ancestor that belongs to an MPI, as a script or numactl may stand between.
fs::path launching_program() {
  for (pid_t process = getppid(); process > 0;) {
    const fs::path folder = fmt::format("/proc/{}", process);
    if (fs::path program = real_path(folder / "exe"); abi_of_program(program) != nullptr)
      return program;
    process = 0;
    std::ifstream status(folder / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("PPid:")) process = std::atoi(line.c_str() + 5);
    }
  }
  return {};
}

Words folders_in(const char* variable) {
  const std::string list = environment().find(variable).value_or("");
  Words folders;
  for (const std::string_view folder : split(list, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

fs::path launcher_on_path() {
  for (const fs::path folder : folders_in("PATH")) {
    for (const char* const name : {"mpirun", "mpiexec"}) {
      if (access((folder / name).c_str(), X_OK) == 0) return real_path(folder / name);
    }
  }
  return {};
}

Words libraries_in_folder(const fs::path& folder) {
  Words files;
  for (const char* const name : kLibraryNames) {
    for (const std::string& file : files_matching(folder, name)) files.push_back(real_path(file));
  }
  std::erase(files, "");
  return files;
}

Words libraries_in_install(const fs::path& prefix) {
  utsname system{};
  uname(&system);
  Words files;
  for (const std::string& folder :
       Words{"", "lib", "lib64", "lib/release", fmt::format("lib/{}-linux-gnu", system.machine)}) {
    for (std::string& file : libraries_in_folder(prefix / folder)) files.push_back(std::move(file));
  }
  return files;
}

/// Without repeats, and in an order that seldom loads a library only to turn it down.
Words ordered_for(const MpiAbi* preferred, const Words& files) {
  Words ordered;
  for (const bool is_first_pass : {true, false}) {
    for (const std::string& file : files) {
      const bool is_mpich = fs::path(file).filename().string().find(".so.12") != std::string::npos;
      const bool looks_right = preferred == nullptr || is_mpich == (preferred == &kMpich);
      if (looks_right == is_first_pass && std::ranges::count(ordered, file) == 0)
        ordered.push_back(file);
    }
  }
  return ordered;
}

/// A distribution keeps both MPIs in one prefix.
Words libraries_beside(const fs::path& program) {
  if (program.empty()) return {};
  return ordered_for(abi_of_program(program),
                     libraries_in_install(program.parent_path().parent_path()));
}

}  // namespace

bool LauncherNeeds::are_met_by(const MpiAbi* library, const std::string& version) const {
  if (abi != nullptr && library != abi) return false;
  constexpr std::string_view kName = "Open MPI ";
  return open_mpi_series == 0 || !version.starts_with(kName) ||
         std::clamp(std::atoi(version.c_str() + kName.size()), 4, 5) == open_mpi_series;
}

std::string LauncherNeeds::text() const {
  return open_mpi_series == 0 ? abi->name : fmt::format("{} {}", abi->name, open_mpi_series);
}

LauncherNeeds launcher_needs() {
  const Launcher launcher = find_launcher();
  if (launcher.kind != Launcher::Kind::kMpi) return {};
  // Flux and PALS set PMI_RANK as Hydra does, and can start either MPI.
  if (launcher.name != "mpirun") return {environment().find("MPI_LOCALNRANKS") ? &kMpich : nullptr};
  // Not OMPI_VERSION, which container images set for their own ends.
  if (environment().find("OMPI_MCA_orte_launch")) return {&kOpenMpi, 4};
  return {&kOpenMpi, environment().find("PRTE_LAUNCHED") ? 5 : 0};
}

Words libraries_named(const std::string& path, const MpiAbi* preferred) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return libraries_at(path, "");
  return ordered_for(preferred, libraries_in_install(path));
}

Words first_on_library_path() {
  for (const std::string& folder : folders_in("LD_LIBRARY_PATH")) {
    if (Words files = libraries_in_folder(folder); !files.empty()) return files;
  }
  return {};
}

Words libraries_to_try(const MpiAbi* preferred) {
  Words files;
  const auto add = [&](const Words& more) { files.insert(files.end(), more.begin(), more.end()); };
  // This is how people swap one build of an MPI for another, under the same launcher.
  for (const std::string& folder : folders_in("LD_LIBRARY_PATH")) add(libraries_in_folder(folder));
  if (preferred != nullptr) {
    for (const std::string& folder : folders_in("OMPI_LIBDIR_LOC"))
      add(libraries_in_folder(folder));
  }
  add(libraries_beside(launching_program()));
  if (const fs::path built_with = real_path(COLLBENCH_SITE_MPI); !built_with.empty())
    files.push_back(built_with);
  for (const std::string& prefix : folders_in("CRAY_MPICH_DIR")) add(libraries_in_install(prefix));
  add(libraries_beside(launcher_on_path()));
  for (const std::string_view name : kLibraryNames) {
    if (name.find('*') == std::string_view::npos) files.emplace_back(name);
  }
  return ordered_for(preferred, files);
}

std::string launcher_of(const std::string& library, const MpiAbi& abi) {
  // The prefix is the parent of the nearest lib or lib64.
  fs::path folder = fs::path(library).parent_path();
  while (folder.has_relative_path() && folder.filename() != "lib" && folder.filename() != "lib64")
    folder = folder.parent_path();
  const char* const own_name = &abi == &kOpenMpi ? "mpirun.openmpi" : "mpiexec.hydra";
  for (const char* const name : {own_name, "mpirun", "mpiexec"}) {
    const fs::path program = folder.parent_path() / "bin" / name;
    const MpiAbi* const its_abi = abi_of_program(real_path(program));
    if (folder.has_relative_path() && access(program.c_str(), X_OK) == 0 &&
        (its_abi == nullptr || its_abi == &abi))
      return program;
  }
  throw RunError(FailureSource::kTransport,
                 fmt::format("no mpirun is installed with {}; start collbench with that MPI's "
                             "launcher, or name another MPI with --mpi-lib",
                             library));
}

}  // namespace collbench::mpi
