#!/bin/sh
# headers.sh CC CXX checks that each public header compiles alone and twice over, as C11 and as
# C++17, and brings in neither Concurrency Kit nor liburcu.
set -eu
flags='-Iinclude -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror'
included=$(mktemp)
trap 'rm -f "$included"' EXIT

for header in include/entreg/*.h; do
    for compiler in "$1 -x c -std=c11" "$2 -x c++ -std=c++17" "$1 -x c -std=c11 -DENTREG_CHECKED"; do
        # The inline calls that a header declares have their bodies in entreg.h.
        printf '#include "%s"\n' "$header" "$header" include/entreg/entreg.h |
            $compiler $flags -fsyntax-only -MD -MF "$included" -
        if tr ' ' '\n' <"$included" | grep -v '^include/entreg/' | grep -E '/(ck_|urcu)'; then
            echo "$header exposes the headers above" >&2
            exit 1
        fi
    done
done
echo "The public headers compile as C11 and C++17, and expose no reclaimer's headers"
