#!/bin/sh
# Prints the path of promtool, which conda-forge does not have. If it is missing, this unpacks it from
# Debian's package into the user's cache: installing that package would start a Prometheus server.
set -eu
! command -v promtool || exit 0
tool=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}/dev/promtool
if [ ! -x "$tool" ]; then
	command -v apt-get >/dev/null || { echo "promtool is missing: install it and put it on PATH" >&2; exit 3; }
	echo "installing promtool" >&2
	"$(dirname "$0")/as-root.sh" apt-get update -qq >&2
	# Newer releases give it a package of its own.
	package=prometheus
	! apt-cache show promtool 2>/dev/null | grep -q '^Filename:' || package=promtool
	mkdir -p "$(dirname "$tool")"
	work=$(mktemp -d "$tool.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	(cd "$work" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb .) >&2
	mv "$work/usr/bin/promtool" "$tool"
fi
echo "$tool"
