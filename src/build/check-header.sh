#!/bin/sh
# usage: check-header.sh HEADER "COMPILER FLAG..." LINKER-ARGUMENT...
# Builds a program that includes only this public header, twice over, and uses each of its inline
# calls. It does so as C11 and C++17, with gcc and clang, checked and not. The header must also
# bring in none of Concurrency Kit's or liburcu's.
set -eu
header=$1 flags=$2
shift 2
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

{
    printf '#include <%s>\n' "${header#include/}" "${header#include/}"
    echo 'typedef void (*call)(void);'
    echo 'call volatile used[] = {'
    sed -n 's/^ENTREG_INLINE [^(]*[ *]\([a-z_0-9]*\)(.*/(call)\1,/p' "$header"
    echo '0};'
    echo 'int main(void) { return 0; }'
} >"$dir/program"

# entreg.hpp has all of the C++ headers, so a checked build of one alone shows nothing more.
builds='-UENTREG_CHECKED -DENTREG_CHECKED'
case $header in */cpp/*) grep -q ENTREG_CHECKED "$header" || builds=-UENTREG_CHECKED ;; esac

for compiler in 'gcc -x c -std=c11' 'clang -x c -std=c11' \
    'g++ -x c++ -std=c++17' 'clang++ -x c++ -std=c++17'; do
    case "$header $compiler" in *.hpp\ *c11) continue ;; esac
    for checked in $builds; do
        if ! $compiler $flags $checked -Iinclude -MD -MF "$dir/included" -o "$dir/linked" \
            "$dir/program" -x none "$@"; then
            echo "$header does not build alone with $compiler $checked" >&2
            exit 1
        fi
        if tr ' ' '\n' <"$dir/included" | grep -v '^include/entreg/' | grep -E '/(ck_|urcu)'; then
            echo "$header exposes the headers above" >&2
            exit 1
        fi
    done
done
