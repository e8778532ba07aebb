#!/bin/sh
# run.sh PROGRAM RECLAIMERS [CRITERION OPTION...] runs the unit suite once for each reclaimer.
set -eu
program=$1
reclaimers=$2
shift 2
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Without abort_on_error a leak exits 0. With several jobs, or with Criterion's own timeout, a test
# that hangs can be reported as passed.
export ASAN_OPTIONS="abort_on_error=1:${ASAN_OPTIONS:-}"
export UBSAN_OPTIONS="abort_on_error=1:print_stacktrace=1:${UBSAN_OPTIONS:-}"
for reclaimer in $reclaimers; do
    echo "$program on $reclaimer"
    status=0
    ENTREG_RECLAIMER=$reclaimer timeout "${UNIT_TIMEOUT:-600}" "$program" -j1 --verbose "$@" \
        >"$log" 2>&1 || status=$?
    # Criterion names the tests that it skips only if it is verbose.
    case " $* " in
    *" --verbose"*) cat "$log" ;;
    *) sed -E '/^\[(RUN |PASS)\]|^\[====\] Running|\] Criterion v|Test is disabled$/d' "$log" ;;
    esac
    if [ "$status" != 0 ]; then
        echo "To repeat: ENTREG_RECLAIMER=$reclaimer $program -j1 --verbose $*" >&2
        exit "$status"
    fi
    if ! grep -q 'Tested: [^ ]*[1-9]' "$log"; then
        echo "No test ran: check the filter in '$*'." >&2
        exit 1
    fi
done
