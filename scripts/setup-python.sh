#!/bin/sh
# Puts the Python packages that the tests use as oracles into target/python, if they are missing.
set -eu
cd "$(dirname "$0")/.."
packages="securesystemslib[crypto]==1.6.0"
if [ "$(cat target/python/installed 2>/dev/null)" != "$packages" ]; then
    scripts/setup.sh python3-venv
    /usr/bin/python3 -m venv target/python
    # shellcheck disable=SC2086 # a list of words
    target/python/bin/pip install --quiet $packages
    echo "$packages" >target/python/installed
fi
