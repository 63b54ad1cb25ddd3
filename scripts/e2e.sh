#!/usr/bin/env bash
# Runs the end-to-end tests for 'make e2e', which builds what they need. A failure does not stop the later packages.
set -euo pipefail
cd "$(dirname "$0")/.."

# This package expects operators to time out, so it comes when little is left to compile beside the tests.
last=./e2e/qualify
no_lab=() others=()
for package in $(grep -rl --include='*_test.go' '^//go:build e2e' . | xargs dirname | sort -u | grep -vxF "$last"); do
	# A package gets a new lab if its tests ask for the name of one.
	if grep -q ASSAY_TEST_LAB "$package"/*_test.go; then
		others+=("$package")
	else
		no_lab+=("$package")
	fi
done

status=0
run() {
	go test -tags e2e -count 1 -p 1 -parallel 4 -timeout 70m -exec "$@" || status=1
}
root="\"$PWD/scripts/as-root.sh\""
lab="$root \"$PWD/bin/tools/devtool\" with-lab"

# Only the last package runs these programs, so they compile while the others wait. The trap lets Ctrl-C end that.
(trap - INT; exec nice -n 19 scripts/go-install.sh bin/go-install) &
installing=$!
PATH=$PWD/bin:$PATH run "$root" "${no_lab[@]}"
run "$lab" "${others[@]}"
wait "$installing"
run "$lab" "$last"
exit "$status"
