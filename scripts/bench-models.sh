#!/usr/bin/env bash
# Tests littlefs and LMDB against their models, and measures the suites with gcov and with mutants.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh time
cargo build --release --locked --quiet
root=$PWD
PATH=$root/target/release:$PATH
lmdb=$(scripts/source.sh lmdb)/libraries/liblmdb
(cd / && cargo info --quiet littlefs2-sys@0.4.0 >/dev/null)
littlefs=$(echo "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/littlefs2-sys-0.4.0/littlefs)
rm -rf target/bench/models
mkdir -p target/bench/models
cd target/bench/models

# Tests fail where the code has a defect.
timed() {
    command time -q -f "  $1 $2: %e s, %M KiB" "$@" || [ $? = 4 ]
}

measure() {
    local name=$1 object=$2
    shift 2
    timed vouchsafe model gen "$root/examples/$name/$name.model" --out "$name" "$@"
    make -s -C "$name" check CC=gcc CFLAGS=--coverage 2>/dev/null | tail -1 || true
    (cd "$name" && gcov -n -b ".vouchsafe-build/$object" | sed -n 1,4p)
    timed vouchsafe mutate "$name" --sample 600
}

timed vouchsafe model check "$root/examples/littlefs/littlefs.model" -- -I"$littlefs"
measure littlefs lfs-0.o "$littlefs/lfs.c" "$littlefs/lfs_util.c" -- -DLFS_NO_DEBUG -DLFS_NO_WARN -DLFS_NO_ERROR
measure lmdb mdb-0.o "$lmdb/mdb.c" "$lmdb/midl.c" -- -pthread
