#!/usr/bin/env bash
# check.sh TARBALL VERSION JOBS [CHECK...]
# Unpacks the tarball and takes each route to the library as a new user would, in an empty folder.
set -euo pipefail

all_checks=(pkg_config_shared pkg_config_static cplusplus sanitizers symbols other_release
    version_1 find_package cmake_install cmake_install_static self_check fetch_content
    add_subdirectory vendored vendored_without_gnu_c make_run staged_install uninstall without_simd
    other_versions checked_install without_packages)
tarball=$1 version=$2 jobs=$3
shift 3
checks=("${@:-${all_checks[@]}}")
for check in "${checks[@]}"; do
    if [[ " ${all_checks[*]} " != *" $check "* ]]; then
        echo "There is no check \"$check\". There are: ${all_checks[*]}" >&2
        exit 2
    fi
done

# Nothing of the calling make, or of another install, may reach the user's builds.
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD CC CXX CFLAGS CPPFLAGS LDFLAGS CHECKED WITH_CK WITH_URCU \
    NO_SIMD PREFIX LIBDIR INCLUDEDIR DATADIR DESTDIR ARGS LD_LIBRARY_PATH "${!GIT_@}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -xzf "$tarball" -C "$work"
source=$work/entreg-$version
user=$source/tests/install
prefix=$work/prefix
IFS=. read -r major minor _ <<<"$version"
abi=entreg_abi_${major}_${minor}_
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
strict=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -pthread)
if [[ $(uname -m) == x86_64 ]]; then reclaimer=ck; else reclaimer=c11; fi

fail() {
    echo "$*" >&2
    exit 1
}

in_source() { make -C "$source" --no-print-directory -j"$jobs" "$@"; }

# prints TEXT PROGRAM: the program succeeds, and prints the version and then TEXT.
prints() {
    local output
    output=$(timeout 120 "$2")
    [[ $output == "$version${1:+ }$1" ]] || fail "$2 printed \"$output\", not \"$version $1\""
}

# linked shared|static PROGRAM
linked() {
    local kind=static
    [[ $(readelf -d "$2") != *"[libentreg.so.$major]"* ]] || kind=shared
    [[ $kind == "$1" ]] || fail "$2 is linked with the $kind library, not the $1 one"
}

# through_pkg_config KIND_OF_BUILD PKG_CONFIG_FLAG CC_FLAG...: both libraries.
through_pkg_config() {
    local flags=(-std=c11 -O2 "${strict[@]}" "$user/user.c" "${@:3}")
    flags+=("-Wl,-rpath,$(pkg-config --variable=libdir entreg)")
    cc "${flags[@]}" -o user $(pkg-config "$2" --cflags --libs entreg)
    cc "${flags[@]}" -o user-urcu -DUSE_URCU $(pkg-config "$2" --cflags --libs entreg-urcu)
    prints "$reclaimer $1" ./user
    prints "urcu $1" ./user-urcu
}

# build_with_cmake ROUTE SETTING...
build_with_cmake() {
    rm -rf build
    cmake -S "$user" -B build -DROUTE="$1" "${@:2}" && cmake --build build -j "$jobs"
}

# through_cmake KIND_OF_BUILD shared|static ROUTE SETTING...: both libraries.
through_cmake() {
    build_with_cmake "${@:3}"
    linked "$2" build/user
    prints "$reclaimer $1" build/user
    prints "urcu $1" build/user-urcu
}

# exports_exactly LIBRARY NAMES
exports_exactly() {
    diff <(sort -u <<<"$2") <(nm -D --defined-only --format=just-symbols "$1" | sort) ||
        fail "$1 must export the calls of the headers (<), and nothing else (>)"
}

public_calls() {
    sed -n 's/^ENTREG_\(API\|INLINE\) [^(]*\(entreg_[a-z0-9_]*\)(.*/\2/p' "$source"/include/entreg/*.h |
        grep -vx entreg_reclaimer_urcu
    echo "$abi"
}

# has_every_file PREFIX: the headers and the debuggers' files are all there.
has_every_file() {
    diff -r "$source/include" "$1/include"
    diff -r "$source/src/debuggers" "$1/share/entreg"
}

check_pkg_config_shared() {
    has_every_file "$prefix"
    pkg-config --exact-version="$version" entreg entreg-urcu
    through_pkg_config unchecked --print-errors
    linked shared user
}

check_pkg_config_static() {
    through_pkg_config unchecked --static -static
    linked static user
}

check_cplusplus() {
    c++ -std=c++17 "${strict[@]}" "$user/user.cpp" -o user $(pkg-config --cflags --libs entreg)
    LD_LIBRARY_PATH=$prefix/lib prints "" ./user
}

# The library is the ordinary one. Any report makes the program fail.
check_sanitizers() {
    through_pkg_config unchecked --print-errors -g -fsanitize=thread
    through_pkg_config unchecked --print-errors -g -fsanitize=address
}

check_symbols() {
    exports_exactly "$prefix/lib/libentreg.so" "$(public_calls)"
    exports_exactly "$prefix/lib/libentreg-urcu.so" entreg_reclaimer_urcu
    # An archive cannot hide its symbols from the program, so they must keep to two prefixes.
    nm -g --defined-only --format=just-symbols "$prefix"/lib/*.a >names
    if grep -Ev '^(entreg_|er_|$)|:$' names; then
        fail "these names in the static libraries have no prefix"
    fi
}

# lacks SYMBOL COMMAND...: the linker or the loader refuses, and names the symbol.
lacks() {
    local output
    if output=$(LC_ALL=C "${@:2}" 2>&1); then
        fail "${*:2} succeeded, though the library should lack $1"
    fi
    grep -E "undefined (reference|symbol).*\b$1\b" <<<"$output" || fail "$output"
}

# A copy of the headers and the library, with another name for the ABI, stands for another release.
check_other_release() {
    local other=entreg_abi_${major}_$((minor + 1))_
    cp -r "$prefix/include" .
    sed -i "s/$abi/$other/" include/entreg/abi.h
    objcopy --redefine-sym "$abi=$other" "$prefix/lib/libentreg.a" libentreg.a
    local needs=($(pkg-config --static --libs-only-l entreg | sed 's/-lentreg//'))
    cc -shared -Wl,-soname,"libentreg.so.$major" -o libentreg.so \
        -Wl,--whole-archive libentreg.a -Wl,--no-whole-archive "${needs[@]}"
    ln -s libentreg.so "libentreg.so.$major"

    for compiler in gcc clang; do
        local build=("$compiler" -O2 -pthread -fPIC -ffunction-sections -fdata-sections)
        local link=("${build[@]}" -Wl,--gc-sections)
        "${build[@]}" -Iinclude -c "$user/user.c" "$user/reader.c"
        "${link[@]}" user.o -L. -lentreg -o user
        LD_LIBRARY_PATH=. prints "$reclaimer unchecked" ./user
        LD_LIBRARY_PATH=$prefix/lib lacks "$other" ./user
        for library in "$prefix"/lib/libentreg.{a,so}; do
            lacks "$other" "${link[@]}" user.o "$library" "${needs[@]}" -o mixed
        done

        # Only one file of the program, or only a plugin, has the other release's headers.
        "${build[@]}" -I"$prefix/include" -c "$user/user.c"
        lacks "$other" "${link[@]}" user.o reader.o "$prefix/lib/libentreg.so" -o mixed
        "${link[@]}" user.o "$prefix/lib/libentreg.so" -o host
        "${link[@]}" -shared reader.o -o plugin.so
        LD_LIBRARY_PATH=$prefix/lib lacks "$other" env LD_PRELOAD=./plugin.so ./host
    done

    # A compiler without GNU extensions has only the call in entreg_create.
    lacks "$other" clang -O2 -pthread -fgnuc-version=0 -U__clang__ -Iinclude "$user/user.c" \
        "$prefix/lib/libentreg.so" -o mixed
}

# This is the call that entreg_create makes in the headers of version 1.
check_version_1() {
    echo 'int entreg_create_sized(const void *config, __SIZE_TYPE__ size, void **out);
        int main(void) { void *registry; return entreg_create_sized(0, 0, &registry); }' >old.c
    lacks entreg_create_sized cc old.c $(pkg-config --libs entreg)
    lacks entreg_create_sized cc -static old.c $(pkg-config --static --libs entreg)
}

# finds PREFIX POINTER_BYTES ARGUMENTS: find_package, in a project with pointers of that size.
finds() {
    rm -rf finder
    mkdir finder
    printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(finder NONE)' \
        "set(CMAKE_SIZEOF_VOID_P $2)" "find_package(entreg REQUIRED ${3:-})" >finder/CMakeLists.txt
    cmake -S finder -B finder/build -Dentreg_ROOT="$1" -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF \
        -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF -DCMAKE_MAKE_PROGRAM="$(command -v make)"
}

# serves_only_what_it_has PREFIX
serves_only_what_it_has() {
    local bytes=$(($(getconf LONG_BIT) / 8))
    finds "$1" $bytes "COMPONENTS entreg urcu OPTIONAL_COMPONENTS physics"
    [[ $(finds "$1" $bytes "COMPONENTS physics" 2>&1) == *'no component "physics"'* ]] ||
        fail "find_package accepted an unknown component"
    [[ $(finds "$1" $((12 - bytes)) 2>&1) == *"not accepted"*"$bytes-byte pointers"* ]] ||
        fail "find_package accepted a project with another pointer size"
}

check_find_package() {
    serves_only_what_it_has "$prefix"
    local found=(find_package -DCMAKE_PREFIX_PATH="$prefix")
    through_cmake unchecked shared "${found[@]}" -DWANTED="$major"
    through_cmake unchecked static "${found[@]}" -DENTREG_STATIC=ON
    for other in $((major - 1)) $((major + 1)); do
        if build_with_cmake "${found[@]}" -DWANTED=$other; then
            fail "find_package took this release for version $other"
        fi
    done
}

check_cmake_install() {
    cmake -S "$source" -B library -DBUILD_SHARED_LIBS=ON -DENTREG_CHECKED=ON \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_INSTALL_LIBDIR=lib
    cmake --build library -j "$jobs"
    cmake --install library --prefix "$PWD/prefix"
    has_every_file prefix
    exports_exactly prefix/lib/libentreg.so "$(public_calls)"
    through_cmake checked shared find_package -DCMAKE_PREFIX_PATH="$PWD/prefix" -DWANTED="$version"
    PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig through_pkg_config checked --print-errors
}

# CMake's default kind of library, in a prefix that is given as a relative path.
check_cmake_install_static() {
    cmake -S "$source" -B library -DCMAKE_BUILD_TYPE=Debug -DCMAKE_INSTALL_LIBDIR=lib \
        -DENTREG_SELF_CHECK=OFF
    cmake --build library -j "$jobs"
    cmake --install library --prefix prefix
    DESTDIR=$PWD/stage cmake --install library --prefix /
    grep -x prefix=/ stage/lib/pkgconfig/entreg.pc
    local installed=$PWD/prefix
    mkdir elsewhere
    cd elsewhere
    PKG_CONFIG_PATH=$installed/lib/pkgconfig through_pkg_config unchecked --print-errors
    linked static user
    serves_only_what_it_has "$installed"
}

check_self_check() {
    cmake -S "$source" -B build
    cmake --build build -j "$jobs"
    (cd build && ctest --output-on-failure) | tee report
    for check in stress handles.txt "$source"/tests/unit/data/*.snapshot; do
        grep -q "entreg/${check##*/} .*Passed" report || fail "ctest did not run ${check##*/}"
    done
}

check_fetch_content() {
    mkdir repository
    (cd "$source" && tar -c --files-from MANIFEST) | tar -x -C repository
    local git=(env GIT_CONFIG_GLOBAL=/dev/null git -C repository -c user.name=check -c user.email=)
    "${git[@]}" init -q -b main
    "${git[@]}" add .
    "${git[@]}" commit -q -m "Unpack the tarball"
    through_cmake unchecked static FetchContent -DFROM="file://$PWD/repository"
}

check_add_subdirectory() {
    through_cmake checked static add_subdirectory -DFROM="$source" -DENTREG_CHECKED=ON
    cmake --install build --prefix "$PWD/prefix"
    [[ ! -e prefix ]] || fail "entreg added itself to the user's install"
}

vendor() {
    in_source amalgamate
    cp -r "$source/build/amalgamation/entreg" .
}

check_vendored() {
    vendor
    gcc -std=c11 -O2 "${strict[@]}" -I. "$user/user.c" entreg/entreg.c -o user
    prints "c11 unchecked" ./user
    clang -std=c11 "${strict[@]}" -I. "$user/user.c" entreg/entreg.c -o user
    prints "c11 unchecked" ./user
    gcc -std=c11 "${strict[@]}" -DENTREG_CHECKED -DENTREG_WITH_CK -I. "$user/user.c" \
        entreg/entreg.c -lck -o user
    prints "$reclaimer checked" ./user
}

# clang, posing as a compiler that has no GNU extensions, on a system that has no mmap.
check_vendored_without_gnu_c() {
    vendor
    local plain_c=(clang -std=c11 "${strict[@]}" -fgnuc-version=0 -U__clang__ -U__unix__ -I.)
    "${plain_c[@]}" -c entreg/entreg.c
    [[ $(nm -u entreg.o) != *mmap* ]] || fail "the branch for other systems was not taken"
    "${plain_c[@]}" "$user/user.c" entreg.o -o user
    prints "c11 unchecked" ./user
    clang++ -std=c++17 "${strict[@]}" -include "$user/not_gnu.hpp" -I. "$user/user.cpp" entreg.o \
        -o user
    prints "" ./user
}

check_make_run() {
    in_source run ARGS="--ships 500 --frames 20 --threads 2"
}

check_staged_install() {
    local stage="$PWD/a stage & more"
    in_source install DESTDIR="$stage" PREFIX=/opt/game LIBDIR=/opt/game/lib64
    if grep -rlF "$stage" "$stage"; then
        fail "DESTDIR is written into these files"
    fi
    mv "$stage/opt/game" moved
    through_cmake unchecked shared find_package -Dentreg_DIR="$PWD/moved/lib64/cmake/entreg"
    [[ $(PKG_CONFIG_PATH=moved/lib64/pkgconfig pkg-config --libs entreg) == -L/opt/game/lib64\ * ]] ||
        fail "entreg.pc does not name LIBDIR"
}

check_uninstall() {
    mkdir -p stage/usr/lib
    touch stage/usr/lib/libother.a
    in_source install DESTDIR="$PWD/stage" PREFIX=/usr
    in_source uninstall DESTDIR="$PWD/stage" PREFIX=/usr
    diff <(find stage ! -type d -o -name '*entreg*') - <<<stage/usr/lib/libother.a ||
        fail "uninstall must remove all of entreg (<), and nothing else (>)"
}

has_gathers() {
    [[ -f $1 ]] || fail "$1 is missing"
    [[ $(objdump -d "$1") == *vpgather* ]]
}

check_without_simd() {
    [[ $(uname -m) != x86_64 ]] || has_gathers "$prefix/lib/libentreg.a" ||
        fail "the usual build has no gathers"
    local file
    file=$(cd "$source" && grep -rl --include='*.c' '_mm512_.*gather' src)
    local object=$PWD/by_make/release/${file%.c}.o
    in_source NO_SIMD=1 BUILD="$PWD/by_make" "$object"
    ! has_gathers "$object" || fail "make ignored NO_SIMD"
    cmake -S "$source" -B by_cmake -G "Unix Makefiles" -DENTREG_NO_SIMD=ON
    cmake --build by_cmake --target "$file.o"
    ! has_gathers "by_cmake/CMakeFiles/entreg.dir/$file.o" || fail "CMake ignored ENTREG_NO_SIMD"
}

# Renaming stands for a Concurrency Kit 0.6, and for a liburcu that has dropped its private field.
check_other_versions() {
    mkdir -p other/urcu/static
    printf '#define %s renamed\n#include_next <%s>\n#undef %s\n' \
        ck_epoch_value ck_epoch.h ck_epoch_value >other/ck_epoch.h
    printf '#define %s renamed\n#include_next <%s>\n#undef %s\n' \
        registered urcu/static/urcu-common.h registered >other/urcu/static/urcu-common.h
    [[ $(in_source -n BUILD="$PWD/build" CPPFLAGS="-I$PWD/other") == *"Without Concurrency Kit"*"Without liburcu"* ]] ||
        fail "make would build an adapter that cannot compile"
    [[ $(cmake -S "$source" -B build -DCMAKE_C_FLAGS="-I$PWD/other") == *"without Concurrency Kit"*"without liburcu"* ]] ||
        fail "CMake would build an adapter that cannot compile"
}

# These two build again over the first build, so they also show that new flags take effect.

check_checked_install() {
    in_source install PREFIX="$PWD/prefix" CHECKED=1 CC=clang CFLAGS=-O0 LDFLAGS=-Wl,-z,now
    [[ $(readelf -p .comment -d prefix/lib/libentreg.so) == *BIND_NOW*clang* ]] ||
        fail "CC or LDFLAGS was ignored"
    [[ $(readelf -S prefix/lib/libentreg.so) != *.debug_info* ]] || fail "CFLAGS was ignored"
    PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig through_pkg_config checked --print-errors
    through_cmake checked shared find_package -DCMAKE_PREFIX_PATH="$PWD/prefix"
}

# Headers that cannot be compiled stand for missing packages.
check_without_packages() {
    mkdir -p missing/urcu
    echo '#error' | tee missing/ck_epoch.h >missing/urcu/urcu-memb.h
    local flags=(PREFIX="$PWD/prefix" CPPFLAGS="-I$PWD/missing" CFLAGS=-O0)
    [[ $(in_source install "${flags[@]}") == *"Without Concurrency Kit"*"Without liburcu"* ]] ||
        fail "make does not say what it left out"
    [[ $(in_source V=1 "${flags[@]}") != *" -o "* ]] || fail "the same flags built something again"

    for route in find_package add_subdirectory; do
        build_with_cmake $route -DCMAKE_PREFIX_PATH="$PWD/prefix" -DFROM="$source" \
            -DCMAKE_C_FLAGS="-I$PWD/missing"
        prints "c11 unchecked" build/user
        [[ ! -e build/user-urcu ]] || fail "$route gave entreg::urcu without liburcu"
    done
    [[ $(finds "$PWD/prefix" "" "COMPONENTS urcu" 2>&1) == *'no component "urcu"'* ]] ||
        fail "find_package accepted a component that was not built"
}

# Runs a step in an empty folder, and shows its output only if it fails. The status is read
# afterwards, because bash ignores `set -e` in anything that an `if` or `||` tests.
failures=0
step() {
    local name=$1 status
    shift
    set +e
    (set -e; cd "$(mktemp -d -p "$work")"; "$@") >"$work/log" 2>&1
    status=$?
    set -e
    if ((status == 0)); then
        echo "ok      $name"
    else
        echo "FAILED  $name"
        sed 's/^/        /' "$work/log"
        failures=$((failures + 1))
    fi
}

step make_install in_source install PREFIX="$prefix"
((failures == 0)) || exit 1
for check in "${checks[@]}"; do
    step "$check" "check_$check"
done
((failures == 0)) || fail "$failures failed. To repeat one: make installcheck ARGS=<its name>"
