# Sourced by the other scripts: moves to the repository's root, and offers ways to install what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(
  g++ cmake ninja-build libhwy-dev libtbb-dev libfmt-dev libzstd-dev robin-map-dev
  libpng-dev zlib1g-dev libisal-dev libjpeg-dev libtiff-dev libpugixml-dev libnifti2-dev libteem-dev
  libcli11-dev nlohmann-json3-dev libgtest-dev
)

# Installs those of the named Debian or Ubuntu packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so make sure yourself of: $*"
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "$package" 2>/dev/null) == *'<installed>'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing system packages: ${missing[*]}"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes build/venv, with what the Python tests and linters need. It also sees the system's CuPy and PyTorch.
need_python_tools() {
  need_packages python3-dev python3-venv
  cmp -s scripts/requirements.txt build/venv/requirements.txt && return
  echo "Installing Python packages into build/venv"
  python3 -m venv --system-site-packages build/venv
  build/venv/bin/python -m pip install -q --disable-pip-version-check --no-compile -r scripts/requirements.txt
  cp scripts/requirements.txt build/venv/
}

# Runs a command for each line of standard input, which takes the place of {}; one per core.
for_each() { xargs -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -I{} "$@"; }

# Runs a GoogleTest program as about one process per core, and shows their reports.
run_sharded() {
  local shards logs shard pid pids=() status=0
  shards=$(($(nproc) | 1)) # with an even number, some would get all the CPU's tests and others all the slow ones
  logs=$(mktemp -d)
  for ((shard = 0; shard < shards; ++shard)); do
    GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard "$@" --gtest_brief=1 >"$logs/$shard" 2>&1 &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=1; done
  cat "$logs"/*
  rm -r "$logs"
  return "$status"
}
