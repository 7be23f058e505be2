#!/bin/sh
# Builds the C library and installs it, with its header and pkg-config file.
# Usage: capi/install.sh PREFIX [CARGO OPTIONS...]
# PROFILE=small and PROFILE=smallest optimise for size. DESTDIR is put before PREFIX, for packagers.
set -eu
prefix=$(realpath -m "${1:?usage: install.sh PREFIX [CARGO OPTIONS...]}")
shift
cd "$(dirname "$0")"

profile=${PROFILE:-release}
if [ "$profile" = smallest ]; then
    set -- "$@" -- -Clink-arg="-T$PWD/smallest.ld"
    # Older loaders do not know packed relocations.
    glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null || echo 0.0)
    [ "${glibc##*.}" -lt 36 ] || set -- "$@" -Clink-arg=-Wl,-z,pack-relative-relocs
fi
cargo rustc --profile "$profile" "$@"
built=$(cargo metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
[ "$profile" = dev ] && built=$built/debug || built=$built/$profile
version=$(cargo pkgid | sed 's/.*[@#]//')
soname=$(objdump -p "$built/libptx2amd.so" | sed -n 's/ *SONAME *//p')
root=${DESTDIR:-}$prefix

install -D -m 644 include/ptx2amd.h "$root/include/ptx2amd.h"
install -D -m 644 "$built/libptx2amd.a" "$root/lib/libptx2amd.a"
install -s "$built/libptx2amd.so" "$root/lib/libptx2amd.so.$version"
ln -sf "libptx2amd.so.$version" "$root/lib/$soname"
ln -sf "$soname" "$root/lib/libptx2amd.so"
mkdir -p "$root/lib/pkgconfig"
cat >"$root/lib/pkgconfig/ptx2amd.pc" <<END
prefix=$prefix

Name: ptx2amd
Description: Compiles NVIDIA PTX to AMD GPU code objects
Version: $version
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -lptx2amd
Libs.private: -lpthread -ldl -lm
END
