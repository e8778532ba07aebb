#!/bin/sh
# symbols.sh LIBRARY SOURCE... checks that the core keeps no state of its own, and calls nothing that
# could abort, print, lock, start a thread or read a clock; and that it still has its prefetches.
# Each source's object must lie under the library's folder, at the source's own path.
set -eu
library=$1
shift

symbols=$(nm -A --format=sysv "$library")
echo "$symbols" | grep -q ':entreg_spawn ' || {
    echo "$library: nm finds no entreg_spawn in it" >&2
    exit 1
}

# The columns are name, value, class, type, size, line and section. Constant tables of function
# pointers go in .data.rel.ro, which only the loader writes.
faults=$(echo "$symbols" | tr -d ' ' | awk -F'|' '
    NF < 7 { next }
    { name = $1; sub(/.*:/, "", name) }
    $4 == "TLS" { print $1 " is thread-local"; next }
    $7 ~ /^(\.s?data|\.s?bss|\*COM\*)/ && $7 !~ /^\.data\.rel\.ro/ { print $1 " is writable"; next }
    $7 != "*UND*" { next }
    name ~ /^(entreg_|er_|ck_epoch_)/ { next }
    name ~ /^(__)?(mem(cpy|move|set|cmp|chr)|bcmp|strlen|strcmp|snprintf)(_chk)?$/ { next }
    name ~ /^(mmap(64)?|munmap|madvise|sysconf)$/ { next }
    name ~ /^(_GLOBAL_OFFSET_TABLE_$|__stack_chk_|__aarch64_)/ { next }
    name ~ /^__[alt]san_/ && $3 == "w" { next }
    { print $1 " is not among the functions that the core may call" }')
if [ -n "$faults" ]; then
    echo "$faults" >&2
    exit 1
fi
echo "$library has no writable or thread-local data, and calls only what it may"

# A compiler may drop prefetches without a word, and spawns then take twice as long.
# A call of an er_ function that prefetches does not count, since that lies in another object.
prefetching=$(grep -Eil '(^|[^a-z_])(entreg_)?prefetch[a-z_]*\(' "$@" </dev/null) || {
    echo "None of the $# sources has a prefetch" >&2
    exit 1
}
for source in $prefetching; do
    object=${library%/*}/${source%.c}.o
    objdump -d "$object" | grep -Eq '[[:space:]](prefetch[a-z0-9]*|prfm)[[:space:]]' || {
        echo "$object has lost its prefetches" >&2
        exit 1
    }
done
