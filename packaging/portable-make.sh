#!/bin/bash
# portable-make.sh FOLDER ARGUMENT...: runs make with conda-forge's compiler and libraries, and the
# headers of glibc 2.17. They are installed in FOLDER, which is kept for the next time.
set -euo pipefail
folder=$(realpath -m "$1")
shift
machine=$(uname -m)
platform=linux-${machine/x86_64/64}
# conda-forge's shared HDF5 would bring curl, OpenSSL and Kerberos into every run.
packages=("gcc_impl_$platform=15" "sysroot_$platform=2.17" patchelf pkg-config bzip2 elfutils
    'hdf5-static=*=nompi*' jansson libiconv liblzma-devel libsqlite libunwind libutf8proc pcre2
    procps-ng zlib zstd cairo expat fontconfig freetype xorg-xorgproto)

if [ "$(cat "$folder/asked-for" 2>/dev/null)" != "${packages[*]}" ]; then
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    if [ -z "$conda" ]; then
        echo "This build uses conda-forge's compiler, and needs micromamba, mamba or conda on PATH." >&2
        exit 1
    fi
    echo "Installing a compiler and libraries from conda-forge in $folder"
    [ ! -d "$folder/conda-meta" ] || rm -rf "$folder"
    "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "${packages[@]}"
    echo "${packages[*]}" >"$folder/asked-for"
fi

# Whatever a loaded module has set would bring in this machine's headers and libraries.
unset CPATH C_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_RUN_PATH PKG_CONFIG_PATH
export PKG_CONFIG_LIBDIR=$folder/lib/pkgconfig
exec make -j"$(nproc)" CC="$folder/bin/$machine-conda-linux-gnu-cc" PKG_CONFIG="$folder/bin/pkg-config" \
    CFLAGS=-O2 CPPFLAGS="-isystem $folder/include" SANITIZE= \
    LDFLAGS="-L$folder/lib -Wl,-rpath,$folder/lib -Wl,-z,relro" \
    HDF5_LIBRARIES="$folder/lib/libhdf5.a -lsz" "$@"
