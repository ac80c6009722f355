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
    command time -a -o /dev/fd/3 -f "$1 $2: %e s, %U s user, %S s system, %M KiB" "$@" 3>&1 >"$2.log" 2>&1
}

sources() {
    find tests/vouchsafe -name vouchsafe-suite.json -exec sed -n 's|^  "source": "\(\.\./\)*\(.*\)",$|\2|p' {} +
}

# Turns one `>` into `>=`, in the middle of the longest source file that has one.
edit_one_line() {
    local file lines
    file=$(sources | xargs grep -l 'if (.* > ' | xargs wc -l | sort -n | awk '$2 != "total" { file = $2 } END { print file }')
    mapfile -t lines < <(grep -n 'if (.* > ' "$file" | cut -d : -f 1)
    sed -i "${lines[${#lines[@]} / 2]}s/ > / >= /" "$file"
    echo "edited $file:${lines[${#lines[@]} / 2]}"
    timed vouchsafe update
    cat update.log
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
        echo "$(sources | xargs cat | wc -l) lines"
        timed make check -j "$(nproc)" -C tests/vouchsafe
        timed vouchsafe report
        timed vouchsafe update
        edit_one_line
    )
done
