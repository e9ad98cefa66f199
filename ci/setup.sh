# Sourced by the other scripts: installs what is missing, and builds.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# install_packages PACKAGE...: Debian's packages, with sudo unless this is root.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure [CMAKE_ARGUMENT...]
# The compiler and CMake are not installed here: Debian 12's are too old, and CMakeLists.txt says so.
configure() {
  if ! command -v cmake >/dev/null; then
    echo "autoscan requires CMake 4.4 or later, but cmake is not in PATH." >&2
    return 1
  fi
  install_packages ccache ninja-build \
    libbenchmark-dev libcli11-dev libdnnl-dev libeigen3-dev libfmt-dev libgmock-dev libgtest-dev \
    libhwy-dev libonnx-dev libprotobuf-dev libpugixml-dev librapidcheck-dev nlohmann-json3-dev \
    ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd &&
    cmake -S "$root" --preset release --log-level=WARNING "$@" >&2
}

# build TARGET WARNINGS_AS_ERRORS
build() {
  configure -DCMAKE_COMPILE_WARNING_AS_ERROR="$2" && cmake --build "$root/build" --target "$1" >&2
}
