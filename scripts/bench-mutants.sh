#!/usr/bin/env bash
# Compares `vouchsafe mutate` with the plain method (edit, rebuild, run everything) on a sample of its mutants.
# Both use one core. The argument is the size of each file's sample.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh bzip2 jq
cargo build --release --locked --quiet
PATH=$PWD/target/release:$PATH
size=${1:-84}
mutants=0 sampled=0 differing=0 ours=0 plain=0

milliseconds() { date +%s%3N; }

# Prints `killed` or `survived` for the mutant on standard input.
plain_verdict() {
    local mutant file start
    mutant=$(cat)
    field() { jq -j "$1" <<<"$mutant"; }
    file=suite/$(field '.edit.header // .file')
    start=$(($(head -n "$(field '.edit.line - 1')" "$file" | wc -c) + $(field .edit.column)))
    cp "$file" original
    {
        head -c $((start - 1)) original
        field '.edit | " " + .replacement + (.original | gsub("[^\n]"; "")) + " "'
        tail -c +$((start + $(field '.edit.original | utf8bytelength'))) original
    } >"$file"
    if timeout 60 make -C suite check CC=clang-22 CFLAGS='-w -ftrivial-auto-var-init=pattern' >check.log 2>&1; then
        echo survived
    elif grep -q ': error: ' check.log; then
        echo 'does not compile'
    else
        echo killed
    fi
    cp original "$file"
}

for file in cjson/cJSON.c zlib/{inflate,inftrees,deflate}.c http-parser/http_parser.c nanopb/pb_decode.c; do
    rm -rf target/bench/mutants
    mkdir -p target/bench
    cp -r "$(scripts/source.sh "${file%%/*}")" target/bench/mutants
    pushd target/bench/mutants >/dev/null
    vouchsafe gen "${file#*/}" --out suite -- -I. >/dev/null
    start=$(milliseconds)
    vouchsafe mutate suite --jobs 1 | sed -n 2p
    ours=$((ours + $(milliseconds) - start))
    mutants=$((mutants + $(jq '.mutants | length' suite/mutation.json)))
    mapfile -t sample < <(jq -c '.mutants[]' suite/mutation.json | shuf -n "$size" --random-source="${file#*/}")
    start=$(milliseconds)
    for mutant in "${sample[@]}"; do
        verdict=$(plain_verdict <<<"$mutant")
        if [ "$verdict" != "$(jq -r '.status | sub("equivalent"; "survived")' <<<"$mutant")" ]; then
            echo "  plainly, $verdict: $mutant"
            differing=$((differing + 1))
        fi
    done
    plain=$((plain + $(milliseconds) - start)) sampled=$((sampled + ${#sample[@]}))
    popd >/dev/null
done
echo "mutate: $mutants mutants in $ours ms. Plainly: $sampled in $plain ms. $differing verdicts differ."
echo "For each mutant, mutate is $((plain * mutants / (ours * sampled))) times as fast."
