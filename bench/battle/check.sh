#!/bin/sh
# Checks the battle from outside.  usage: check.sh PROGRAM "RECLAIMER..." PART...
set -eu

program=$1
reclaimers=$2
shift 2
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
trap 'exit 1' INT TERM

fail() {
    echo "FAILED: $1" >&2
    echo "  in: $program $arguments" >&2
    sed 's/^/  | /' "$dir/out" "$dir/err" >&2
    exit 1
}

# Runs the battle, and sets $status.
attempt() {
    arguments=$*
    status=0
    timeout 300 "$program" "$@" >"$dir/out" 2>"$dir/err" || status=$?
}

battle() {
    attempt "$@"
    [ "$status" = 0 ] || fail "exit status $status"
    [ ! -s "$dir/err" ] || fail "output on stderr"
    grep -q '^the books balance' "$dir/out" || fail "no word of the audit"
}

# refused STATUS WORDS FLAG...
refused() {
    expected=$1 words=$2
    shift 2
    attempt "$@"
    [ "$status" = "$expected" ] || fail "exit status $status, not $expected"
    grep -qF -e "$words" "$dir/err" || fail "the message lacks: $words"
    [ "$(wc -l <"$dir/err")" -eq 1 ] || fail "the message is not one line"
}

# An audit means little unless the last battle did each of these things.
saw() {
    for figure; do
        grep -q "^$figure  *[1-9]" "$dir/out" || fail "no $figure"
    done
}

read_hash() {
    hash=$(sed -n '$s/^world hash \([0-9a-f]\{16\}\)$/\1/p' "$dir/out")
    [ -n "$hash" ] || fail "the last line is not the world's hash"
}

same_hash_as() {
    read_hash
    [ "$hash" = "$1" ] || fail "the hash is $hash, not $1"
}

# ---- The parts ----

check_audit() {
    for reclaimer in $reclaimers; do
        battle --reclaimer "$reclaimer" --threads 4 --ships 5000 --delay 2 --frames 600 \
            --save "$dir/saved"
        saw resolves 'stale handles caught' 'kills won' 'kills lost'
        # The planner is idle in these frames, so only liburcu's recycling depends on timing.
        battle --reclaimer "$reclaimer" --threads 4 --load "$dir/saved" --frames 30
        [ "$reclaimer" = urcu ] || saw 'ship slots recycled' 'shot slots recycled'
    done
    ! grep -q "$(printf '[\033\r]')" "$dir/out" || fail "terminal codes in a pipe"

    battle --ships 1000 --deterministic --frames 900
    grep -q '^ship slots recycled  *0$' "$dir/out" || fail "a slot was reused within 15 s"
    battle --ships 1000 --deterministic --frames 1200
    saw 'ship slots recycled' 'kills lost' 'wrecks the planner read' 'orders it gave'
}

check_extremes() {
    for mode in --seed=1 --deterministic; do
        battle $mode --ships 1 --frames 200
        battle $mode --ships 3 --delay 300 --frames 200 --seed 18446744073709551615
        battle $mode --ships 300 --frames 0
        battle $mode --ships 300 --frames 20 --threads 256
        for reclaimer in $reclaimers; do
            battle $mode --reclaimer "$reclaimer" --ships 300 --delay 0 --frames 200 --threads 32
        done
    done
}

check_hashes() {
    rules='--deterministic --ships 3000 --delay 1 --frames 300'
    battle $rules --threads 1 --save "$dir/first"
    saw 'ship slots recycled' 'kills lost' 'orders it gave'
    read_hash
    first=$hash
    for reclaimer in $reclaimers; do
        for threads in 1 2 3 8 32; do
            battle $rules --reclaimer "$reclaimer" --threads $threads --save "$dir/other"
            same_hash_as "$first"
            cmp -s "$dir/first" "$dir/other" || fail "the saved file differs"
        done
    done
    battle $rules --seed 2
    read_hash
    [ "$hash" != "$first" ] || fail "another seed gives the same hash"
}

check_resuming() {
    rules='--deterministic --ships 3000 --delay 2'
    battle $rules --frames 600 --save "$dir/whole"
    read_hash
    whole=$hash
    # 300 is between two synchronisations with the planner; the others are on either side of one.
    for frames in 300 319 320; do
        battle $rules --frames $frames --threads 3 --save "$dir/part"
        battle --load "$dir/part" --frames $((600 - frames)) --reclaimer c11 --save "$dir/part"
        same_hash_as "$whole"
        cmp -s "$dir/whole" "$dir/part" || fail "the saved file differs"
    done

    battle --ships 3000 --delay 1 --frames 100 --save "$dir/ordinary"
    for reclaimer in $reclaimers; do
        battle --load "$dir/ordinary" --reclaimer "$reclaimer" --frames 100 --save "$dir/ordinary"
    done
}

# Rollbacks must leave no trace: not in the hash, the counters or the planner's orders.
check_rollback() {
    rules='--ships 2000 --delay 0.5'
    battle $rules --deterministic --frames 200 --save "$dir/straight"
    read_hash
    straight=$hash
    for reclaimer in $reclaimers; do
        battle $rules --rollback 8 --frames 200 --reclaimer "$reclaimer" --save "$dir/replayed"
        same_hash_as "$straight"
        cmp -s "$dir/straight" "$dir/replayed" || fail "the saved file differs"
    done
    saw 'ship slots recycled' 'kills lost' 'orders it gave'
    # The first seven frames have fewer than eight to go back.
    grep -q '^frames replayed  *1,572$' "$dir/out" || fail "not every frame went back"
    for step in keeping 'going back' replaying comparing; do
        grep -q "^$step in ms, mean  *[0-9]" "$dir/out" || fail "no cost of $step"
    done

    # A loaded battle has orders to give, and these frames synchronise with the planner twice.
    battle $rules --deterministic --frames 120 --save "$dir/part"
    for depth in 1 60; do
        battle --load "$dir/part" --rollback $depth --frames 80 --threads 3 --save "$dir/replayed"
        same_hash_as "$straight"
        cmp -s "$dir/straight" "$dir/replayed" || fail "the saved file differs"
    done
}

# planted/desync.c spoils frame 20 once: a payload with seed 1, and a zone with seed 2.
check_desync() (
    program=$program-desync
    for case in '1 payload' '2 zone'; do
        refused 1 'the first run and the replay differ at frame 21: ' \
            --rollback 8 --ships 500 --frames 30 --seed "${case% *}" --save "$dir/desynced"
        grep -q "ships.*${case#* }" "$dir/err" || fail "the message does not explain the desync"
        [ ! -e "$dir/desynced" ] || fail "a battle that desynced was saved"
    done
)

check_sanitized() {
    for reclaimer in $reclaimers; do
        for mode in --seed=1 --deterministic; do
            battle $mode --reclaimer "$reclaimer" --threads 6 --ships 2500 --delay 0.5 \
                --frames 150 --save "$dir/saved"
            battle --load "$dir/saved" --reclaimer "$reclaimer" --threads 3 --frames 50
            saw 'kills won'
        done
        battle --rollback 3 --reclaimer "$reclaimer" --threads 3 --ships 500 --delay 0.1 --frames 70
    done
}

# Adds 1 to the byte of file $1 at offset $2.
damage() {
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf "\\$(printf %o $(((byte + 1) % 256)))" | dd of="$1" bs=1 seek="$2" conv=notrunc 2>/dev/null
}

check_files() {
    mkdir "$dir/saves"
    good="$dir/saves/a good one" bad=$dir/bad
    battle --ships 500 --delay 0.5 --frames 70 --save "$good"
    cp "$good" "$dir/copy"

    # A limit on file sizes makes the write fail halfway, or else ends the program there.
    (
        ulimit -f 50
        trap '' XFSZ
        refused 1 "cannot save to '$good'" --load "$good" --frames 1 --save "$good"
    )
    cmp -s "$good" "$dir/copy" || fail "a failed save harmed the earlier file"
    [ "$(ls "$dir/saves")" = 'a good one' ] || fail "a failed save left a file behind"
    (
        ulimit -c 0
        ulimit -f 50
        attempt --load "$good" --frames 1 --save "$good" 2>/dev/null
        [ "$status" != 0 ] || fail "the save was not interrupted"
    )
    cmp -s "$good" "$dir/copy" || fail "an interrupted save harmed the earlier file"

    ln -s "$good" "$dir/link"
    battle --load "$good" --frames 1 --save "$dir/link"
    [ -L "$dir/link" ] && ! cmp -s "$good" "$dir/copy" || fail "the save did not follow the link"

    refused 1 "cannot save to '$dir/nowhere/file'" --save "$dir/nowhere/file"
    [ ! -s "$dir/out" ] || fail "the battle ran although it could not be saved"
    refused 1 'not a regular file' --save "$dir/saves"
    refused 1 "cannot load '$dir/missing'" --load "$dir/missing"
    refused 1 "cannot load '$dir/saves'" --load "$dir/saves"
    refused 1 'not a saved battle' --load "$0"

    size=$(wc -c <"$good")
    for length in 20 5000 $((size - 1)); do
        head -c $length "$good" >"$bad"
        refused 1 'cut short' --load "$bad"
    done
    { cat "$good" && echo; } >"$bad"
    refused 1 damaged --load "$bad"
    for case in '16 another version' '24 damaged' '39 cut short' '40 damaged' '5000 damaged' \
        "$((size - 1)) damaged"; do
        cp "$good" "$bad"
        damage "$bad" "${case%% *}"
        refused 1 "${case#* }" --load "$bad"
    done

    for flag in '--ships 501' '--delay 1' '--seed 2' --deterministic '--rollback 8'; do
        refused 2 "$flag does not match '$good'" --load "$good" $flag
    done
    battle --load "$good" --ships 500 --delay 0.5 --seed 1 --frames 1
}

check_flags() {
    for case in threads=0 threads=257 ships=0 ships=10000001 ships=1e3 frames=-1 delay=-1 \
        delay=300.5 delay=nan delay=1.2.3 delay=. seed=18446744073709551616 reclaimer=hazard \
        rollback=0 rollback=61 rollback=-8 rollback=eight; do
        refused 2 "--${case%=*}: '${case#*=}'" "--${case%=*}" "${case#*=}"
    done
    refused 2 "'--ship' is not a flag" --ship 5
    refused 2 "'--deterministic=no' is not a flag" --deterministic=no
    refused 2 '--rollback needs a value' --rollback
    refused 2 '--frames needs a value' --frames
    refused 2 '--save needs a value' --save --deterministic

    attempt --help
    [ "$status" = 0 ] || fail "exit status $status"
    for flag in threads ships frames delay reclaimer seed deterministic save load rollback; do
        grep -q -e "^  --$flag " "$dir/out" || fail "the help lacks --$flag"
    done
}

for part; do
    "check_$part"
    echo "$program: $part: ok"
done
