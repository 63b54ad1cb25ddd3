#!/bin/sh
# Regenerates the deep-copy functions and the CRDs from operator/api.
set -eu
cd "$(dirname "$0")/.."

# controller-gen has a module of its own, so that it pins nothing in the main one.
# Where the two share a dependency, the same version spares compiling it twice.
controller_gen=$(go -C scripts/codegen tool -n controller-gen)
crds=$(mktemp -d)
trap 'rm -rf "$crds"' EXIT
"$controller_gen" object crd paths=./operator/api/... "output:crd:dir=\"$crds\""
# The CRD of a kind that is gone goes too.
rm -f operator/deploy/crds/*.yaml
cp "$crds"/*.yaml operator/deploy/crds
