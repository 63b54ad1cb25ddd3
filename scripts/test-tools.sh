#!/bin/sh
# Installs the programs that only the end-to-end tests run.
set -eu
need=$(dirname "$0")/need.sh
"$need" openssl openssl
"$need" unshare util-linux
"$need" named bind9
"$(dirname "$0")/conda-tool.sh" prometheus=2.34.0=ha8f183a_0 >/dev/null
