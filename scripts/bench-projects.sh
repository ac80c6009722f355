#!/usr/bin/env bash
# Takes whole projects from their own compilation databases to a passing suite and a report, and times each step.
# Arguments name the projects.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh bear bison cmake meson time xz-utils
cargo build --release --locked --quiet
PATH=$PWD/target/release:$PATH
[ $# -gt 0 ] || set -- libxkbcommon lua5.4 libarchive

timed() {
    command time -f "$1 $2: %e s, %U s user, %S s system, %M KiB" "${@:1}" >"$2.log" || echo "$1 $2 failed"
}

for package; do
    (
        copy=target/bench/$package
        rm -rf "$copy"
        mkdir -p target/bench
        cp -r "$(scripts/source.sh "$package")" "$copy"
        cd "$copy"
        if [ -f meson.build ]; then
            meson setup out -Denable-{x11,wayland,docs,xkbregistry}=false && ninja -C out
        elif [ -f CMakeLists.txt ]; then
            cmake -B out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_BUILD_TYPE=Release
        else
            mkdir out && bear --output out/compile_commands.json -- make
        fi >configure.log 2>&1
        echo "== $package"
        timed vouchsafe gen -p out --budget 0.25
        grep '^Total' gen.log
        find tests/vouchsafe -name vouchsafe-suite.json -execdir sed -n 's/^  "source": "\(.*\)",$/\1/p' {} \; |
            sed 's|^\(\.\./\)*||' | xargs cat | wc -l | sed 's/$/ lines/'
        timed make check -j "$(nproc)" -C tests/vouchsafe
        timed vouchsafe report
        timed vouchsafe update
    )
done
