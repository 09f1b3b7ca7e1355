#include "transports/library_search.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "base/environment.h"

namespace collbench {
namespace {

constexpr const char* kSitePackages = "lib*/python3*/*-packages/";

void add_matches(const std::string& folder, const std::string& pattern, Words& files) {
  if (!folder.empty())
    std::ranges::move(files_matching(folder, pattern), std::back_inserter(files));
}

}  // namespace

Words files_matching(const std::string& folder, const std::string& pattern) {
  std::string escaped;
  for (const char c : folder) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  glob_t matches{};
  Words files;
  if (glob((std::filesystem::path(escaped) / pattern).c_str(), 0, nullptr, &matches) == 0)
    files.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return files;
}

Words libraries_at(const std::string& path, const std::string& in_wheel) {
  namespace fs = std::filesystem;
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable))
    return {fs::exists(path, unreadable) ? fs::absolute(path).string() : path};
  const std::string name = fs::path(in_wheel).filename();
  Words files;
  for (const std::string& inside : {name, "lib/" + name, in_wheel, kSitePackages + in_wheel})
    add_matches(path, inside, files);
  return files;
}

std::filesystem::path install_prefix() {
  std::error_code without_proc;
  return std::filesystem::read_symlink("/proc/self/exe", without_proc).parent_path().parent_path();
}

Words libraries_in_own_environment(const std::string& in_wheel) {
  Words chosen;
  const std::string library_path = environment().find("LD_LIBRARY_PATH").value_or("");
  for (const std::string_view folder : split(library_path, ':'))
    add_matches(std::string(folder), std::filesystem::path(in_wheel).filename(), chosen);
  Words own_wheels;
  add_matches(install_prefix(), std::string(kSitePackages) + "collbench-*.dist-info", own_wheels);
  if (!chosen.empty() || own_wheels.empty()) return {};
  return libraries_at(install_prefix(), in_wheel);
}

Words libraries_in_python_environments(const std::string& in_wheel) {
  const auto value_of = [](const char* name) { return environment().find(name).value_or(""); };
  const std::string in_prefix = kSitePackages + in_wheel;
  Words files;
  for (const char* prefix : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    add_matches(value_of(prefix), in_prefix, files);
  const std::string python_path = value_of("PYTHONPATH");
  for (const std::string_view folder : split(python_path, ':'))
    add_matches(std::string(folder), in_wheel, files);
  const std::string programs = value_of("PATH");
  for (const std::string_view folder : split(programs, ':'))
    add_matches(std::filesystem::path(folder).parent_path(), in_prefix, files);
  add_matches(value_of("HOME"), ".local/" + in_prefix, files);
  return files;
}

}  // namespace collbench
