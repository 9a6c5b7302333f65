#!/usr/bin/env bash
# Usage: release/binaries.sh TOOLCHAIN ARCHIVE FOLDER      (through `make dist-binary`)
# Builds the source ARCHIVE with what release/toolchain.sh made, and writes the manylinux wheel and
# the tarball of the program into FOLDER. Each file in them has the time SOURCE_DATE_EPOCH.
set -euo pipefail

toolchain=$1 archive=$2 folder=$3
machine=$(uname -m)
name=$(basename "$archive" .tar.gz)-linux-$machine
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022
unset MAKEFLAGS PYTHONPATH
export PATH=$toolchain/bin:$PATH PYTHONNOUSERSITE=1

cd "$scratch"
tar --strip-components=1 -xzf "$archive"
# The linker looks in static/ first, and finds only archives there.
./configure CC="$machine-conda-linux-gnu-gcc" CPPFLAGS="-isystem $toolchain/include" \
    CFLAGS='-O2 -fstack-protector-strong' LDFLAGS="-s -L$toolchain/static -Wl,-z,relro,-z,now" \
    PKG_CONFIG=pkg-config PKG_CONFIG_PATH= >/dev/null
make -j "$(nproc)" cubuild

CUBUILD_WHEEL_PROGRAM=$PWD/cubuild CUBUILD_WHEEL_NOTICES=$toolchain/notices hatchling build -t wheel -d local
auditwheel repair --plat "manylinux_2_28_$machine" --only-plat -w "$folder" local/*.whl

mkdir "$name"
cp -r cubuild "$toolchain/notices" "$name"
sh release/pack.sh "$folder/$name.tar.gz" "$name"
