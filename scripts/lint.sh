#!/bin/sh
# Runs the pinned golangci-lint.
set -eu
cd "$(dirname "$0")/.."
tools=$(scripts/conda-tool.sh golangci-lint=2.12.2=hfc2019e_0)
exec "$tools/golangci-lint" run "$@"
