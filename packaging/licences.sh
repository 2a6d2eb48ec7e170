#!/bin/bash
# licences.sh FILE...: prints the licence of each Debian package that one of the libraries came from.
set -euo pipefail
dpkg-query -S "${@/#/*/}" | cut -d: -f1 | sort -u | while read -r package; do
    dpkg-query -W -f '\n==== ${Package}; its source is the Debian package ${source:Package} ${source:Version}\n\n' "$package"
    cat "/usr/share/doc/$package/copyright"
done
