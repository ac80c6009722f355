#!/usr/bin/env bash
# Times `vouchsafe gen` on those files of the corpus that need no configuring. Arguments go to `gen`.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh bzip2 time
cargo build --release --locked --quiet
tool=$PWD/target/release/vouchsafe
mkdir -p target/bench/lists/partial
cd target/bench

# A source list of its own leaves the system's untouched.
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
echo "deb-src $mirror bookworm main" >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")

for file in cjson/cJSON.c zlib/{inflate,inftrees,deflate}.c http-parser/http_parser.c nanopb/pb_decode.c; do
    package=${file%%/*}
    if [ ! -d "$package" ]; then
        "${apt[@]}" update
        "${apt[@]}" source --download-only --tar-only "$package" >/dev/null
        tar -xf "$package"_*.orig.tar.*[z2] --one-top-level="$package" --strip-components=1
    fi
    echo "$file"
    rm -rf suite
    command time -f '%U s user, %S s system, %M KiB' "$tool" gen "$file" --out suite "$@" -- "-I$package" |
        grep -E '^(File, as|Branch goals|Condition goals|Total)'
done
