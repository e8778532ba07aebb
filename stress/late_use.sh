#!/bin/sh
# Sees that the sanitizers report each mistake of late_use.c, and nothing else, both with the
# sanitized library and with the ordinary one.
# usage: late_use.sh FOLDER "RECLAIMER..."
set -u
folder=$1 reclaimers=$2

# Whatever the caller has set, no suppression applies and the first report ends the run.
export TSAN_OPTIONS=halt_on_error=1 ASAN_OPTIONS= UBSAN_OPTIONS=print_stacktrace=1 LSAN_OPTIONS=

failed() {
    printf 'stress: FAILED. To repeat: %s\n' "$*" >&2
    exit 1
}

# expect_report TEXT COMMAND...
expect_report() {
    text=$1
    shift
    if output=$("$@" 2>&1) || ! printf '%s\n' "$output" | grep -q "$text" ||
        ! printf '%s\n' "$output" | grep -q read_payload; then
        printf 'stress: expected the report "%s"\n%s\n' "$text" "$output" >&2
        failed "$@"
    fi
    printf '%s\n    ok: %s\n' "$*" "$text"
}

for library in "" -on-release; do
    tsan=$folder/tsan$library/late_use asan=$folder/asan$library/late_use
    for reclaimer in $reclaimers; do
        for target in finalized reused typed column; do
            set -- "$reclaimer" "$target"
            for program in "$tsan" "$asan"; do
                "$program" "$@" before-leaving || failed "$program" "$@" before-leaving
            done
            expect_report "ThreadSanitizer: data race" "$tsan" "$@" after-leaving
            expect_report "AddressSanitizer: use-after-poison" "$asan" "$@" after-recycling
        done
    done
done
