# shellcheck shell=bash
# The set-up that the other scripts share. Sourcing it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

say() { printf '== %s\n' "$*" >&2; }
die() { printf '%s: %s\n' "${0##*/}" "$*" >&2; exit 2; }
have() { command -v "$1" >/dev/null; }

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}"; }

# Installs those of the named Debian or Ubuntu packages that are missing. Elsewhere, without root, in an
# active conda environment or with CROSSTALK_NO_INSTALL=1, CMake is left to find what is loaded.
install_packages() {
  [[ -z ${CROSSTALK_NO_INSTALL:-} && ! -x ${CONDA_PREFIX:-/nowhere}/bin/cmake ]] && have apt-get || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    as_root=(sudo)
    if ! have sudo || ! [[ " $(id -Gn) " =~ \ (sudo|admin|wheel)\  ]]; then
      say "Using the libraries that are loaded: without root, cannot install ${missing[*]}"
      return 0
    fi
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Not g++ and cmake, whose packages can be older than the versions that are needed.
build_packages=(ninja-build libhdf5-dev libhwloc-dev libdeflate-dev libfmt-dev libcli11-dev
  libtomlplusplus-dev nlohmann-json3-dev python3-plotly)
have mpicxx || build_packages+=(libopenmpi-dev openmpi-bin)

test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev librapidcheck-dev hdf5-tools
  python3-pytest python3-h5py python3-pandas dpkg-dev file)
# Ubuntu has Chromium only as a snap. The report's browser tests are skipped without it.
if grep -qsx ID=debian /etc/os-release; then test_packages+=(chromium); fi

# True if the machine has an NVIDIA GPU or driver, usable or not.
has_nvidia_gpu() {
  [[ -e /proc/driver/nvidia/version || -e /dev/nvidiactl ]] && return
  local device
  for device in /sys/bus/pci/devices/*; do
    [[ -r $device/vendor && $(<"$device/vendor") == 0x10de && $(<"$device/class") == 0x03* ]] && return
  done
  return 1
}

# True if there is an nvcc, which is then in CUDACXX or on the PATH.
find_nvcc() {
  [[ -n ${CUDACXX:-} ]] || have nvcc && return
  local folder
  for folder in "${CONDA_PREFIX:-/nowhere}"/lib/python3.*/site-packages/nvidia/cu13 \
    "${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}"; do
    [[ -x $folder/bin/nvcc ]] && PATH=$PATH:$folder/bin && return
  done
  return 1
}

# configure PRESET [CMAKE_OPTION...] prints CMake's output only if something is amiss.
configure() {
  have cmake || die "CMake 4.4 and GCC 16 are needed. Load them, or see docs/install.md for a build without root."
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake --preset "$@" >/dev/null
}

# build_release auto|cpu [CMAKE_OPTION...] builds build/crosstalk. A GPU is never passed over in silence.
build_release() {
  local backend=$1 cuda=OFF
  shift
  local advice="Install or load the CUDA toolkit (12 or 13) and NCCL, or get both without root:
    conda env create -f environment.yml && conda activate crosstalk
If they are installed, name nvcc in CUDACXX and NCCL's folder in NCCL_HOME. Before CUDA 13.4, nvcc needs an older g++:
name it in CUDAHOSTCXX. After any such change delete the folder build, which remembers what it found.
To try the CPU back end instead, add --cpu."
  if [[ $backend == auto ]] && find_nvcc; then
    cuda=ON
  elif [[ $backend == auto ]] && has_nvidia_gpu; then
    die "this machine has an NVIDIA GPU, but there is no nvcc on the PATH. $advice"
  fi
  say "Building with CUDA $cuda"
  if ! configure release -DCROSSTALK_CUDA=$cuda "$@"; then
    [[ $cuda == ON ]] || advice=
    die "CMake failed; its message is above. docs/install.md lists what is needed.${advice:+
If CUDA or NCCL is the cause: $advice}"
  fi
  cmake --build build --parallel "$jobs"
}

# Open MPI asks for permission to run as root, and on fewer cores than ranks.
allow_launcher() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}
