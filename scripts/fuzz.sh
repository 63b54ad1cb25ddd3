#!/bin/sh
# fuzz.sh TIME [PATTERN] gives each fuzz target whose name matches that long under Go's fuzzer.
set -eu
cd "$(dirname "$0")/.."
targets=$(grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' . | sed 's|/[^/]*:func |:|' | grep -E ":.*${2:-}" | sort)
[ -n "$targets" ] || { echo "no fuzz target matches ${2:-}" >&2; exit 2; }
for target in $targets; do
	echo "== $target"
	go test "${target%:*}" -run '^$' -fuzz "^${target#*:}\$" -fuzztime "$1" -fuzzminimizetime 2s
done
