#!/bin/sh
# install.sh install FOLDER_OF_LIBRARIES | install.sh uninstall
# package.mk passes the settings in the environment.
set -eu

for setting in "PREFIX=${PREFIX:-/}" "LIBDIR=$LIBDIR" "INCLUDEDIR=$INCLUDEDIR" "DATADIR=$DATADIR"; do
    case ${setting#*=} in
    /*) ;;
    *) echo "${setting%%=*} must be an absolute path, not \"${setting#*=}\"" >&2; exit 1 ;;
    esac
done

lib=$DESTDIR$LIBDIR
headers=$DESTDIR$INCLUDEDIR/entreg
cmake=$lib/cmake/entreg
debuggers=$DESTDIR$DATADIR/entreg

# fill NAME FOLDER writes src/build/NAME.in there, with each @SETTING@ replaced by its plain text.
fill() {
    awk '{
        while (match($0, /@[A-Z_]+@/)) {
            printf "%s%s", substr($0, 1, RSTART - 1), ENVIRON[substr($0, RSTART + 1, RLENGTH - 2)]
            $0 = substr($0, RSTART + RLENGTH)
        }
        print
    }' "src/build/$1.in" > "$2/$1"
}

# A path in terms of pkg-config's ${prefix} where it can be, so that the install can be moved.
from_prefix() {
    case $1 in
    "$PREFIX"/*) printf '${prefix}%s\n' "${1#"$PREFIX"}" ;;
    *) printf '%s\n' "$1" ;;
    esac
}

install_from() {
    umask 022
    mkdir -p "$lib/pkgconfig" "$cmake" "$debuggers"
    install -m 644 src/debuggers/entreg* "$debuggers"
    for header in $HEADERS; do
        installed=$headers/${header#include/entreg/}
        mkdir -p "${installed%/*}"
        install -m 644 "$header" "$installed"
    done

    PC_LIBDIR=$(from_prefix "$LIBDIR")
    PC_INCLUDEDIR=$(from_prefix "$INCLUDEDIR")
    # The shared libraries name their own dependencies.
    export PC_LIBDIR PC_INCLUDEDIR PC_NEEDS= PC_URCU_NEEDS=
    for name in $LIBRARY_NAMES; do
        install -m 644 "$1/lib$name.a" "$lib"
        install -m 755 "$1/lib$name.so.$VERSION" "$lib"
        ln -sf "lib$name.so.$VERSION" "$lib/lib$name.so.$MAJOR"
        ln -sf "lib$name.so.$MAJOR" "$lib/lib$name.so"
        fill "$name.pc" "$lib/pkgconfig"
    done
    # The fifth byte of an ELF file is 1 for 32 bits, and 2 for 64.
    POINTER_BYTES=$((4 * $(od -An -j4 -N1 -tu1 "$1/libentreg.so.$VERSION")))
    export POINTER_BYTES
    install -m 644 src/build/entregConfig.cmake "$cmake"
    fill entregTargets.cmake "$cmake"
    fill entregConfigVersion.cmake "$cmake"

    echo "Installed in $lib, $headers and $debuggers"
    [ -n "$DESTDIR" ] ||
        echo "For programs to find the shared library, run ldconfig or set LD_LIBRARY_PATH"
}

remove_if_empty() {
    rmdir "$@" 2>/dev/null || true
}

uninstall() {
    for header in $HEADERS; do
        installed=$headers/${header#include/entreg/}
        rm -f "$installed"
        remove_if_empty "${installed%/*}"
    done
    for name in entreg entreg-urcu; do
        rm -f "$lib/lib$name.a" "$lib/lib$name.so" "$lib/lib$name.so.$MAJOR" \
            "$lib/lib$name.so.$VERSION" "$lib/pkgconfig/$name.pc"
    done
    rm -f "$cmake/entregConfig.cmake" "$cmake/entregConfigVersion.cmake" \
        "$cmake/entregTargets.cmake"
    for file in src/debuggers/entreg*; do
        rm -f "$debuggers/${file##*/}"
    done
    remove_if_empty "$headers" "$cmake" "$debuggers"
    echo "Removed from $lib, $headers and $debuggers"
}

case $1 in
install) install_from "$2" ;;
uninstall) uninstall ;;
esac
