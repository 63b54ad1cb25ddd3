#!/bin/sh
# go-install.sh DIR installs the programs into DIR as 'go install ./cmd/...' in a clone does, and
# deletes that clone. A test runs them. test-tools.sh installs the C compiler for this.
set -eu
mkdir -p "$1"
GOBIN=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
"$(dirname "$0")/copy-checkout.sh" "$work/a clone"
cd "$work/a clone"
# None of the Makefile's settings apply, so all is compiled anew. Leaving out optimization and debug
# information shortens that, and changes neither what is linked nor how.
GOBIN=$GOBIN GOGC=300 CGO_ENABLED=1 GOFLAGS='' go install -gcflags='all=-N -l -dwarf=false' ./cmd/...
