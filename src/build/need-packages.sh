#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing, and says which.
# Where it cannot, it prints the command to run.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "Not Debian or Ubuntu: this needs your system's equivalents of: $*" >&2
    exit 0
fi

missing=
for package; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if [ -t 0 ]; then as_root=sudo; else as_root='sudo -n'; fi
fi

echo "Installing:$missing"
# An index that cannot be refreshed may still be good enough.
$as_root apt-get update -qq || true
if ! $as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends $missing >/dev/null; then
    echo "Could not install them. Run this, then try again:" >&2
    echo "    sudo apt-get update && sudo apt-get install$missing" >&2
    exit 1
fi
