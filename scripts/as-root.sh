#!/bin/sh
# Runs a command as root, with the caller's tools and cache.
set -eu
[ "$(id -u)" != 0 ] || exec "$@"
command -v sudo >/dev/null || { echo "sudo is missing: install it, or run this as root" >&2; exit 3; }
exec sudo env "PATH=$PATH:/usr/sbin:/sbin" "ASSAY_CACHE=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}" \
	"CI=${CI:-}" "NO_COLOR=${NO_COLOR:-}" "$@"
