#!/usr/bin/env bash
# Runs the end-to-end tests for 'make e2e', which builds what they need. A failure does not stop the later packages.
set -euo pipefail
cd "$(dirname "$0")/.."

# These need no lab, or start their own. Each other package gets a new one.
no_lab=(./evidence ./examples/go/feature ./examples/go/provider ./internal/cluster/toolchain ./internal/fault/node ./internal/image)
# This one expects operators to time out, so it comes when little is left to compile beside the tests.
last=./e2e/qualify
mapfile -t others < <(grep -rl --include='*_test.go' '^//go:build e2e' . | xargs dirname | sort -u |
	grep -vxF "$(printf '%s\n' "${no_lab[@]}" "$last")")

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
