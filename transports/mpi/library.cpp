#include "transports/mpi/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "base/errors.h"
#include "base/machine.h"
#include "base/text.h"
#include "transports/mpi/installs.h"

namespace collbench::mpi {
namespace {

/// Every MPI has it, and a PMPI tool does not.
constexpr const char* kMpiMarker = "PMPI_Get_library_version";

std::optional<MpiLibrary>& loaded_library() {
  static std::optional<MpiLibrary> loaded;
  return loaded;
}

[[noreturn]] void refuse_library(const std::string& why, std::string_view remedy) {
  throw RunError(FailureSource::kTransport,
                 fmt::format("cannot load MPI on {}: {}; {}", host_name(), why, remedy));
}

/// A banner starts "Open MPI v4.1.4, package: ...", "MPICH Version:<tab>4.0.2<newline>..." or
/// "MPI VERSION    : CRAY MPICH version 8.1.28".
std::string version_from(int (*get_version)(char*, int*)) {
  std::array<char, kLongestVersionText + 1> text{};
  int length = 0;
  get_version(text.data(), &length);
  std::string_view banner = split(split(text.data(), '\n').front(), ',').front();
  if (banner.starts_with("MPI VERSION")) banner.remove_prefix(banner.find(':') + 1);
  Words words;
  for (std::string_view word : words_of(banner)) {
    if (word.size() > 1 && word[0] == 'v' && std::isdigit(word[1]) != 0) word.remove_prefix(1);
    if (word != ":" && word != "version" && !word.starts_with("Version")) words.emplace_back(word);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

/// Gives only the ABI, the file and the version of the MPI in `scope`, if there is one.
std::optional<MpiLibrary> identify(void* scope) {
  void* const marker = dlsym(scope, kMpiMarker);
  Dl_info found{};
  if (marker == nullptr || dladdr(marker, &found) == 0) return std::nullopt;
  MpiLibrary mpi;
  mpi.file = std::filesystem::weakly_canonical(found.dli_fname);
  mpi.version = version_from(reinterpret_cast<int (*)(char*, int*)>(marker));
  for (const MpiAbi* const abi : {&kOpenMpi, &kMpich}) {
    if (dlsym(scope, abi->marker) != nullptr) mpi.abi = abi;
  }
  return mpi;
}

/// Empty if the library will do.
std::string objection_to(const MpiLibrary& mpi, const LauncherNeeds& needs) {
  if (mpi.abi == nullptr)
    return fmt::format("{} is {}, with neither Open MPI's ABI nor MPICH's", mpi.file, mpi.version);
  if (needs.are_met_by(mpi.abi, mpi.version)) return {};
  return fmt::format("{} is {}, but the launcher belongs to {}", mpi.file, mpi.version,
                     needs.text());
}

bool is_the_loaded_mpi(const std::string& file) {
  void* const scope = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return scope != nullptr && dlsym(scope, kMpiMarker) == dlsym(RTLD_DEFAULT, kMpiMarker);
}

/// Only the launcher makes it pass over a library that is there. Otherwise the run would measure
/// another than the user expects.
MpiLibrary open_first_suitable(const Words& files, const LauncherNeeds& needs, bool are_named) {
  Words tried;
  Words absent;
  for (const std::string& file : files) {
    // Its symbols stay private until it is chosen.
    void* const scope = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (scope == nullptr) {
      const std::string problem = dlerror();
      if (!are_named && problem.starts_with(file) && !file.starts_with('/')) {
        absent.push_back(file);
        continue;
      }
      tried.push_back(problem.starts_with(file) ? problem : fmt::format("{}: {}", file, problem));
      break;
    }
    const std::optional<MpiLibrary> mpi = identify(scope);
    const std::string objection =
        mpi ? objection_to(*mpi, needs) : file + " is not a library of MPI 3 or later";
    if (mpi && objection.empty()) {
      // Open MPI's components and PMPI tools look for it among the global symbols.
      dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
      return *mpi;
    }
    dlclose(scope);
    if (std::ranges::count(tried, objection) == 0) tried.push_back(objection);
    if (needs.abi == nullptr) break;
  }
  if (!absent.empty()) {
    tried.push_back(fmt::format("there is no {} on the loader's path or beside an mpirun",
                                fmt::join(absent, " or ")));
  }
  refuse_library(
      fmt::format("{}", fmt::join(tried, "; ")),
      needs.abi != nullptr
          ? "name the launcher's own MPI with --mpi-lib"
          : "install an MPI, load its module, or name its library or prefix with --mpi-lib");
}

MpiLibrary choose_library(const TransportOptions& options) {
  const LauncherNeeds needs = launcher_needs();
  const auto named = options.find(kLibraryOption);
  const bool is_named = named != options.end();
  const Words files =
      is_named ? libraries_named(named->second, needs.abi) : libraries_to_try(needs.abi);
  if (is_named && files.empty()) {
    refuse_library(fmt::format("there is no libmpi in {} or its lib folder", named->second),
                   "give --mpi-lib the library's file");
  }
  const std::optional<MpiLibrary> preloaded = identify(RTLD_DEFAULT);
  if (!preloaded) {
    MpiLibrary mpi = open_first_suitable(files, needs, is_named);
    const Words asked_for = is_named ? Words{} : first_on_library_path();
    if (!asked_for.empty() && std::ranges::count(asked_for, mpi.file) == 0)
      mpi.passed_over = asked_for.front();
    return mpi;
  }
  // Two MPIs in one process would take each other's symbols.
  std::string objection = objection_to(*preloaded, needs);
  if (objection.empty() && is_named && std::ranges::none_of(files, is_the_loaded_mpi))
    objection = fmt::format("{} is not the {} of --mpi-lib", preloaded->file, named->second);
  if (objection.empty()) return *preloaded;
  refuse_library(objection + ", and it is loaded already",
                 "unset LD_PRELOAD, or preload a tool that was linked with the right MPI");
}

}  // namespace

std::uintptr_t MpiLibrary::address_of(const char* symbol) const {
  void* const address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr)
    refuse_library(fmt::format("{} lacks {}", file, symbol), "name another with --mpi-lib");
  return std::bit_cast<std::uintptr_t>(address);
}

void MpiLibrary::fail(int status, const char* function) const {
  std::array<char, kLongestErrorText + 1> text{};
  int length = 0;
  error_string.address(status, text.data(), &length);
  throw std::runtime_error(fmt::format("{} failed: {}", function, text.data()));
}

const MpiLibrary& load_library(const TransportOptions& options) {
  if (loaded_library()) return library();
  MpiLibrary mpi = choose_library(options);
  mpi.for_each([&](auto& function) {
    function.address = std::bit_cast<decltype(function.address)>(mpi.address_of(function.name));
  });
  mpi.version = version_from(mpi.get_library_version.address);
  mpi.in_place = std::bit_cast<void*>(mpi.abi->in_place);
  mpi.status_ignore = std::bit_cast<MpiStatus*>(mpi.abi->status_ignore);
  return loaded_library().emplace(std::move(mpi));
}

const MpiLibrary& library() {
  const std::optional<MpiLibrary>& loaded = loaded_library();
  if (!loaded) throw std::logic_error("MPI was used before it was loaded");
  return *loaded;
}

}  // namespace collbench::mpi
