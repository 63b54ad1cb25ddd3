#!/bin/sh
# Installs the programs that only the end-to-end tests run.
set -eu
need=$(dirname "$0")/need.sh
"$need" openssl openssl
"$need" unshare util-linux
