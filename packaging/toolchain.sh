# shellcheck shell=bash
# What the scripts that build the packages share: a compiler for systems from glibc 2.28 on, and
# where things go. It installs the compiler if that is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$root/build/dist
prefix=$work/libraries
machine=$(uname -m)
jobs=${JOBS:-$(nproc)}

# conda_environment NAME PACKAGE...
conda_environment() {
  local folder=$work/tools/$1
  shift
  [ "$(cat "$folder.packages" 2>/dev/null)" != "$*" ] || return 0
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder.packages"
}

platform=linux-${machine/x86_64/64}
conda_environment compiler "gxx_$platform=14.3" "sysroot_$platform=2.28"
conda_environment cli11 cli11=2.4.2

tool=$work/tools/compiler/bin/$machine-conda-linux-gnu
export CC=$tool-gcc CXX=$tool-g++ AR=$tool-ar RANLIB=$tool-ranlib STRIP=$tool-strip
# No path of the machine that built it may show in a package.
export CFLAGS="-fPIC -ffunction-sections -fdata-sections -fstack-protector-strong -ffile-prefix-map=$root=."
export CXXFLAGS=$CFLAGS
export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
export CMAKE_PREFIX_PATH=$prefix:$work/tools/cli11
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$jobs
