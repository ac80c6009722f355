#!/usr/bin/env bash
# Times `vouchsafe gen` on those files of the corpus that need no configuring. Arguments go to `gen`.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh bzip2 time
cargo build --release --locked --quiet

for file in cjson/cJSON.c zlib/{inflate,inftrees,deflate}.c http-parser/http_parser.c nanopb/pb_decode.c; do
    package=$(scripts/source.sh "${file%%/*}")
    echo "$file"
    rm -rf target/bench/suite
    command time -f '%U s user, %S s system, %M KiB' \
        target/release/vouchsafe gen "$package/${file#*/}" --out target/bench/suite "$@" -- "-I$package" |
        grep -E '^(File, as|Branch goals|Condition goals|Total)'
done
