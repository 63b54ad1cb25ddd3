#!/bin/sh
# need.sh PROGRAM PACKAGE installs a Debian package if its program is missing.
set -eu
PATH=$PATH:/usr/sbin:/sbin
! command -v "$1" >/dev/null || exit 0
command -v apt-get >/dev/null || { echo "$1 is missing: install your system's $2 package" >&2; exit 3; }
root=$(dirname "$0")/as-root.sh
echo "installing $2" >&2
"$root" apt-get update -qq
"$root" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null
