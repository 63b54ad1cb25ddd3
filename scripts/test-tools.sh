#!/bin/sh
# Installs the programs that only the end-to-end tests run.
set -eu
need=$(dirname "$0")/need.sh
"$need" openssl openssl
"$need" unshare util-linux
"$need" named bind9
"$need" gcc gcc
"$need" gencat libc6-dev # it comes with the headers of the C library
for cosign in 2.6.0=ha1ccbab_0 3.0.4=ha1ccbab_0; do
	"$(dirname "$0")/conda-tool.sh" "cosign=$cosign" >/dev/null
done
"$(dirname "$0")/conda-tool.sh" actionlint=1.7.12=h8bc977c_0 >/dev/null
"$(dirname "$0")/conda-tool.sh" vault=1.21.4=hfc2019e_0 >/dev/null
"$need" chromium chromium
"$(dirname "$0")/promtool.sh" >/dev/null
