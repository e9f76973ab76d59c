#!/usr/bin/env bash
# Fetches the texts of Qt's licence into a folder, for COMMON_LICENSES on systems that lack Debian's copies.
set -euo pipefail
fetch() { curl --fail --silent --show-error --location --retry 8 --retry-all-errors --create-dirs -o "$1" "$2"; }
fetch "${1:?give a folder}/LGPL-3" https://www.gnu.org/licenses/lgpl-3.0.txt
fetch "$1/GPL-3" https://www.gnu.org/licenses/gpl-3.0.txt
