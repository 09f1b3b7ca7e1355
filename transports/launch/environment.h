#pragma once
#include "transports/launch/launcher.h"
namespace collbench {
inline std::optional<std::string> variable(const char* n) { return Environment::read().find(n); }
std::string job_name_in(const Environment&);
inline std::string job_name() { return job_name_in(Environment::read()); }
}  // namespace collbench
