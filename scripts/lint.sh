#!/bin/sh
# Runs the pinned golangci-lint.
set -eu
cd "$(dirname "$0")/.."
tools=$(scripts/conda-tool.sh golangci-lint=2.12.2=hfc2019e_0)
# Findings are cached with their paths, so a cache that checkouts share reports on files that are gone.
export GOLANGCI_LINT_CACHE="$PWD/bin/lint-cache"
exec "$tools/golangci-lint" run "$@"
