#!/bin/sh
# copy-checkout.sh DIR copies into DIR what a clone would hold, with the changes not yet committed.
set -eu
mkdir -p "$1"
find "$(dirname "$0")/.." -mindepth 1 -maxdepth 1 ! -name .git ! -name bin ! -name out ! -name dist \
	-exec cp -a -t "$1" {} +
