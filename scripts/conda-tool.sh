#!/bin/sh
# conda-tool.sh NAME=VERSION=BUILD installs a development tool from conda-forge into the user's cache,
# once, and prints the folder of its programs.
set -eu
dir=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}/dev/$(echo "$1" | tr = -)
mkdir -p "$(dirname "$dir")"
exec 9>"$dir.lock"
flock 9
if [ ! -e "$dir/.complete" ]; then
	conda=$(command -v micromamba || command -v mamba || command -v conda) ||
		{ echo "micromamba is missing: install it, mamba or conda, and put it on PATH" >&2; exit 3; }
	echo "installing $1" >&2
	rm -rf "$dir"
	"$conda" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$1" >&2
	touch "$dir/.complete"
fi
echo "$dir/bin"
