#!/usr/bin/env bash
# Usage: release/toolchain.sh CONDA FOLDER      (through `make dist-binary`)
# Makes FOLDER: a compiler for glibc 2.28 and the tools that pack a wheel, with cubuild's libraries
# as archives in static/ and their notices in notices/.
set -euo pipefail
shopt -s nullglob

conda=$1 folder=$2
machine=$(uname -m)
platform=linux-${machine/x86_64/64}
cc=$folder/bin/$machine-conda-linux-gnu-gcc
flags=(-O2 -fPIC -fstack-protector-strong "-ffile-prefix-map=$folder=.")
unset CFLAGS CPPFLAGS LDFLAGS DESTDIR MAKEFLAGS

install_tools() {
    "$conda" create -q -y --override-channels -c conda-forge -p "$folder" \
        "sysroot_$platform=2.28" "gcc_impl_$platform=14.4.0" "binutils_impl_$platform=2.46.1" \
        libuv=1.51.0 xxhash=0.8.3 zstd-static=1.5.7 lz4-c{,-static}=1.9.4 libcurl=8 libarchive=3 \
        pkg-config cmake=3 python=3.12 hatchling=1.32.4 auditwheel=6.6.0 patchelf
    # As it comes, this gcc puts FOLDER into the run path of all that it links.
    sed -i 's/%{!static:-rpath [^}]*}//' "$folder"/lib/gcc/*/*/specs
    # Of these two only the headers are needed, and not those of the libraries behind them.
    sed -i '/^Requires.private:/d' "$folder"/lib/pkgconfig/lib{curl,archive}.pc
}

# take_from_conda PACKAGE ARCHIVE: a package's notices stay where conda unpacked it.
take_from_conda() {
    local unpacked
    unpacked=$("$folder/bin/python" -c 'import json, sys; print(json.load(sys.stdin)["extracted_package_dir"])' \
        <"$(echo "$folder/conda-meta/$1"-[0-9]*.json)")
    cp -r "$unpacked/info/licenses" "$folder/notices/${1%-static}"
    cp "$folder/lib/$2" "$folder/static"
}

# conda-forge has no archive of these, and a distribution's may need its newer glibc. apt gets lists
# of its own, so it needs no root and changes nothing on the machine.
fetch_sources() {
    local list apt=$PWD/apt
    local options=(-q -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$apt/parts"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$apt/parts" "$apt/lists/partial"
    for list in /etc/apt/{,sources.list.d/}*.{list,sources}; do
        sed -E 's/^deb[[:space:]]/deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"$apt/parts/${list##*/}"
    done
    apt-get "${options[@]}" update
    apt-get "${options[@]}" source "$@"
    rm -r "$apt"
}

build_lua() (
    cd lua5.4-*/src
    # Debian's luaconf.h includes this header, which its packaging writes.
    echo "#define DEB_HOST_MULTIARCH \"$machine-linux-gnu\"" >lua5.4-deb-multiarch.h
    rm lua.c luac.c
    "$cc" "${flags[@]}" -DLUA_COMPAT_5_3 -DLUA_USE_LINUX -c ./*.c
    "$cc-ar" rcsD "$folder/static/liblua.a" ./*.o
    cp lua*.h lauxlib.h "$folder/include"
    printf '%s\n' 'Name: Lua' 'Description: Lua' 'Version: 5.4' 'Libs: -llua' >"$folder/lib/pkgconfig/lua5.4.pc"
    install -D -m 644 -t "$folder/notices/lua" ../debian/copyright
)

build_jansson() (
    cd jansson-*/
    "$folder/bin/cmake" -Wno-deprecated -B build --log-level=WARNING "-DCMAKE_INSTALL_PREFIX=$folder" \
        "-DCMAKE_C_COMPILER=$cc" "-DCMAKE_C_FLAGS=${flags[*]}" -DJANSSON_BUILD_DOCS=OFF \
        -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
    make -s -C build install
    cp "$folder/lib/libjansson.a" "$folder/static"
    install -D -m 644 -t "$folder/notices/jansson" LICENSE
)

rm -rf "$folder"
install_tools
mkdir "$folder"/{static,notices,sources}
take_from_conda libuv libuv.a
take_from_conda xxhash libxxhash.a
take_from_conda zstd-static libzstd.a
take_from_conda lz4-c-static liblz4.a
cd "$folder/sources"
fetch_sources lua5.4 jansson libuv1
# conda-forge's package lacks the notices of the files that libuv took from other authors.
cp libuv1-*/debian/copyright "$folder/notices/libuv"
build_lua
build_jansson
