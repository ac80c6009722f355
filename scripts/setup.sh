#!/bin/sh
# Installs what building, running and testing vouchsafe needs on Debian 12, if it is missing.
set -eu

packages="ca-certificates clang-22 curl gcc libc6-dev libclang-22-dev libclang-rt-22-dev libz3-dev llvm-22 llvm-22-dev
    make pkg-config $*"
missing=
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
if [ -n "$missing" ]; then
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    echo "Installing$missing"
    $sudo apt-get update -qq
    # shellcheck disable=SC2086 # a list of words
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

# Debian 12's own Rust is too old.
if ! command -v cargo >/dev/null; then
    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
fi
