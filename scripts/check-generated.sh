#!/bin/sh
# Fails if 'make generate' would change a file. It works on a copy, and needs no clean checkout.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
scripts/copy-checkout.sh "$work/now"
cp -a "$work/now" "$work/generated"
make --no-print-directory -C "$work/generated" generate >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
(cd "$work" && diff -ru now generated) || { echo "generated files are stale: run 'make generate'" >&2; exit 1; }
