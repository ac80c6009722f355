#!/usr/bin/env bash
# Unpacks the upstream source of a package of Debian 12, if that is not yet done, and prints its folder.
set -euo pipefail
cd "$(dirname "$0")/.."
package=$1
mkdir -p target/sources/lists/partial
cd target/sources
exec 9>lock
flock 9

if [ ! -d "$package" ]; then
    # A source list of its own leaves the system's untouched.
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
    echo "deb-src $mirror bookworm main" >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update >&2
    "${apt[@]}" source --download-only --tar-only "$package" >/dev/null
    rm -rf unpacking
    mkdir unpacking
    tar -xf "$package"_*.orig.tar.*[z2] -C unpacking --strip-components=1
    mv unpacking "$package"
fi
echo "$PWD/$package"
