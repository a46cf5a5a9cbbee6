# Sourced by scripts/wheels and scripts/check_windows: builds for a platform of cmake/toolchains, which is
# manylinux, windows or windows-quick. Each has a folder in build/, which later runs keep.
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

command -v micromamba >/dev/null || { echo "This needs micromamba, for conda-forge's Pythons and compiler" >&2; exit 1; }

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# conda_environment FOLDER ARGUMENT...: makes it, unless it is there.
conda_environment() {
  [[ -e $1/.complete ]] && return
  rm -rf "$1"
  micromamba create -q -y --no-pyc -c conda-forge -p "$@" >/dev/null
  touch "$1/.complete"
}

tools=$PWD/build/wheel-tools
need_wheel_tools() {
  [[ -e $tools/.complete ]] && return
  need_packages python3-venv
  python3 -m venv "$tools"
  "$tools/bin/pip" install -q --disable-pip-version-check --no-compile auditwheel 'nanobind>=3.1' patchelf scikit-build-core wheel
  ln -sfn "$("$tools/bin/python" -m nanobind --cmake_dir)/.." "$tools/nanobind"
  touch "$tools/.complete"
}

need_wine() {
  need_packages wine wine64 ocl-icd-libopencl1 pocl-opencl-icd
  # Wine's own C run time lacks functions that NumPy calls, so Python uses the one beside it.
  export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
  export LC_ALL=C.UTF-8
  [[ -e $WINEPREFIX/.complete ]] && return
  mkdir -p "$WINEPREFIX"
  wine winecfg -v win10 &>/dev/null
  touch "$WINEPREFIX/.complete"
}

# use_python PLATFORM VERSION FOLDER: installs that Python there. Sets $python, which runs it, and $pip_for_python,
# the options with which this machine's pip chooses its packages.
use_python() {
  pip_for_python=(-q --disable-pip-version-check --only-binary :all: --python-version "$2")
  if [[ $1 == windows* ]]; then
    need_wine
    conda_environment "$3" --platform win-64 "python=$2" pip
    rm -f "$3/DLLs/_wmi.pyd" # Wine 8 lacks a function that it calls, and Python does without it
    rm -rf "$3/lib" # micromamba puts pip there, and Python 3.10 would take it for Lib
    python=$3/python.sh
    # Under Wine 8, Python starts only if its streams are pipes.
    cat >"$python" <<END
#!/usr/bin/env bash
$(declare -p WINEPREFIX WINEDEBUG WINEDLLOVERRIDES LC_ALL)
set -o pipefail
{ : | wine "$3/python.exe" "\$@" 2>&1 >&3 | cat >&2; } 3>&1 | cat
END
    chmod +x "$python"
    site_packages=$3/Lib/site-packages
    pip_for_python+=(--platform win_amd64)
  else
    conda_environment "$3" "python=$2" pip
    python=$3/bin/python
    site_packages=$3/lib/python$2/site-packages
    pip_for_python+=(--platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64)
  fi
}

# Adds packages to the Python in use, unless the same ones were added before.
need_python_packages() {
  local mark=$site_packages/.added-$(cksum <<<"$*" | tr ' ' -)
  [[ -e $mark ]] && return
  "$tools/bin/pip" install "${pip_for_python[@]}" --no-compile --no-warn-conflicts --root-user-action ignore --upgrade \
    --target "$site_packages" "$@"
  touch "$mark"
}

# build_for PLATFORM VERSION [target...]: the command and the module for that Python, in build/PLATFORM/build.
# The platform windows also has the target voxpace_tests.
build_for() {
  local platform=$1 version=$2 has_tests=OFF groups=(core formats)
  need_wheel_tools
  if [[ $platform == windows* ]]; then
    need_packages g++-mingw-w64-x86-64-posix
    if [[ $platform == windows ]]; then has_tests=ON groups+=(tests); fi
  else
    conda_environment "$PWD/build/manylinux/compiler" g{cc,xx}_impl_linux-64=13 sysroot_linux-64=2.28
  fi
  scripts/dependencies "cmake/toolchains/$platform.cmake" "${groups[@]}"
  local home=$PWD/build/${platform%-quick}/python$version
  use_python "$platform" "$version" "$home"
  need_python_packages numpy typing_extensions # nanobind writes the stubs with it before Python 3.11
  # The stubs would be written from another Python's module, if that came first.
  local package=build/$platform/build/python/voxpace
  [[ $(readlink "$package/../home") == "$home" ]] || rm -f "$package"/_core.*
  cmake -B "build/$platform/build" -G Ninja --log-level=WARNING --no-warn-unused-cli \
    --toolchain "$PWD/build/dependencies/$platform/toolchain.cmake" -DCMAKE_REQUIRE_FIND_PACKAGE_{Nifti,Teem}=ON \
    -DVOXPACE_BUILD_{CLI,PYTHON}=ON -DVOXPACE_BUILD_TESTS=$has_tests -DVOXPACE_WARNINGS_AS_ERRORS=$has_tests \
    -DVOXPACE_TARGET_PYTHON="$home" -DPython_EXECUTABLE="$python" -Dnanobind_DIR="$tools/nanobind/cmake" >/dev/null
  ln -sfn "$home" "$package/../home"
  cmake --build "build/$platform/build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target voxpace_cli stubs "${@:3}"
}
