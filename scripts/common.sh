# shellcheck shell=bash
# Shared by the scripts beside it. It prints only to standard error, which leaves standard output
# to collbench.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv

say() { printf '%s\n' "$*" >&2; }

# Installs the Debian packages that are missing, where that needs no password.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || return 0
    as_root=(sudo -n)
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || true
  local install=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get install -y -qq --no-install-recommends)
  "${install[@]}" "${missing[@]}" >/dev/null && return 0
  # One package that this release lacks should not hold back the rest.
  for package in "${missing[@]}"; do
    "${install[@]}" "$package" >/dev/null || say "could not install $package; going on without it"
  done
}

pip_install() {
  [[ -x $venv/bin/pip ]] || { install_packages python3-venv && python3 -m venv "$venv"; }
  "$venv/bin/pip" install -q --disable-pip-version-check "$@" >&2
}

has_recent_cmake() {
  command -v cmake >/dev/null &&
    printf '3.25\n%s\n' "$(cmake --version | awk 'NR == 1 {print $3}')" | sort -CV
}

install_build_tools() {
  local wanted=(libcli11-dev nlohmann-json3-dev libfmt-dev libbenchmark-dev libtomlplusplus-dev
    libasio-dev libgloo-dev zlib1g-dev)
  command -v "${CXX:-c++}" >/dev/null || wanted+=(g++)
  command -v make >/dev/null || wanted+=(make)
  command -v cmake >/dev/null || wanted+=(cmake)
  command -v git >/dev/null || wanted+=(git ca-certificates)
  # A site's own MPI is the one to measure.
  command -v mpicxx >/dev/null || wanted+=(libopenmpi-dev openmpi-bin)
  install_packages "${wanted[@]}"
  has_recent_cmake || PATH=$venv/bin:$PATH
  has_recent_cmake || pip_install 'cmake>=3.25,<4'
}

# install_test_tools [PACKAGE...]
install_test_tools() {
  local lock
  mkdir -p "$root/build"
  # Two scripts may run at once, but two installers may not.
  exec {lock}>"$root/build/install.lock"
  flock "$lock"
  install_build_tools
  install_packages libgtest-dev libgmock-dev librapidcheck-dev "$@"
  pip_install -r "$root/tests/requirements.txt"
  flock --unlock "$lock"
  exec {lock}>&-
}

# install_xla_plugin PRESET: puts XLA's CPU plugin where the tests and benchmarks of that build look.
install_xla_plugin() {
  local folder=$root/build/$1/pjrt pinned=$root/tests/requirements-xla.txt
  cmp -s "$pinned" "$folder/requirements.txt" && return 0
  rm -rf "$folder"
  if pip_install --no-deps --require-hashes --only-binary :all: --target "$folder" -r "$pinned"; then
    cp "$pinned" "$folder/requirements.txt"
  else
    say "could not install XLA's CPU plugin; going on without it"
  fi
}

# unpack_mpich_header PRESET: installing MPICH would change which mpirun is the default.
unpack_mpich_header() {
  local folder=$root/build/$1/mpich
  [[ -d $folder/usr/include ]] && return 0
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq libmpich-dev &&
    dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/include && rm ./*.deb) 2>/dev/null ||
    say "could not get MPICH's header; going on without it"
}

# build PRESET [TARGET...]
build() {
  local preset=$1 generator=()
  shift
  if [[ ! -e $root/build/$preset/cmake_install.cmake ]]; then
    if [[ ! -e $root/build/$preset/CMakeCache.txt ]] && command -v ninja >/dev/null; then
      generator=(-G Ninja)
    fi
    cmake -S "$root" --preset "$preset" "${generator[@]}" >&2
  fi
  cmake --build "$root/build/$preset" --parallel "$(nproc)" ${1:+--target "$@"} >&2
}
