#!/usr/bin/env bash
# Takes Debian's own gzip and libcjson through every mode of `cert`, and measures the lists of points.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh bzip2 faketime gcc-aarch64-linux-gnu libc6-dev-arm64-cross libcjson1 libllvm14 openssh-client time
cargo build --release --locked --quiet
root=$PWD
PATH=$root/target/release:$PATH
libraries=/usr/lib/x86_64-linux-gnu
rm -rf target/bench/cert

cert() {
    command time -a -o /dev/fd/3 -f "  $1: %e s, %M KiB" vouchsafe cert "$@" 3>&1 >"$1.log" 2>&1
    grep -E '^(Recorded|Took|Passes|It is likely|With |As the|[0-9]+ of)' "$1.log" || true
}

# The beacon's round 1000 is public, so a witness has to have signed in 2023.
through_a_log() {
    local file=$1 key witness
    for key in keeper witness; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    cert commit --mode beacon --round 1000 --log example.org/log
    key=$(vouchsafe cert log append log commitment.json --key keeper --origin example.org/log | tail -1)
    witness=$(faketime 2023-08-01 vouchsafe cert log cosign log --log-key "$key" --key witness --name witness | tail -1)
    cert log prove log commitment.json
    echo '{"round":1000,"signature":"b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39"}' >round.json
    cert open round.json --proof commitment.tlog-proof
    cert verify certificate.json "$file" --vendor vouchsafe-cert/key.pub --log log --log-key "$key" --witness "$witness"
}

through_every_mode() {
    local file=$1 mode
    export XDG_STATE_HOME=$PWD
    cert measure "$@"
    cert measure "$file" --profile edges
    cert measure "$file"
    cert run "$file" --tests vouchsafe-cert/tests
    echo "mode nonce"
    cert commit
    cert challenge commitment.json --vendor vouchsafe-cert/key.pub
    cert open challenge.json
    cert verify certificate.json "$file"
    for mode in self full; do
        echo "mode $mode"
        cert commit --mode $mode
        cert open
        cert verify certificate.json "$file" --vendor vouchsafe-cert/key.pub
    done
    echo "mode beacon"
    through_a_log "$file"
}

mkdir -p target/bench/cert/{gzip,cjson,blocks}
cjson=$(scripts/source.sh cjson) zlib=$(scripts/source.sh zlib) lua=$(scripts/source.sh lua5.4)
cd target/bench/cert/gzip
through_every_mode /usr/bin/gzip -- "$root/scripts/gzip-tests.sh"
cd ../cjson
vouchsafe gen "$cjson/cJSON.c" --through-api --out suite >gen.log
through_every_mode $libraries/libcjson.so.1 --suite suite

cd ../blocks
command time -f 'points of libLLVM-14: %e s, %M KiB' vouchsafe cert points $libraries/libLLVM-14.so.1 >/dev/null
for compiler in gcc aarch64-linux-gnu-gcc; do
    for level in -O0 -O2; do
        build=("$compiler" "$level" -w "-Wa,-L" "-Wl,--discard-none")
        "${build[@]}" -shared -fPIC "$zlib"/*.c -o "$compiler$level-zlib"
        "${build[@]}" -shared -fPIC "$cjson"/cJSON*.c -o "$compiler$level-cjson"
        find "$lua/src" -name '*.c' ! -name luac.c -exec "${build[@]}" -o "$compiler$level-lua" -Wl,--no-as-needed -lm -DLUA_USE_POSIX {} +
    done
done
VOUCHSAFE_UNSTRIPPED=$(ls "$PWD"/*) cargo test --locked --quiet -p vouchsafe-binary --test blocks -- --ignored --nocapture
