#!/bin/sh
# The tests of ./tally, as a vendor might have them.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

gives() { [ "$(./tally "$1")" = "$2" ]; }
fails() { ! ./tally "$@" 2>/dev/null; }

gives '1 2 +' 3
gives '7 2 -' 5
gives '6 7 *' 42
gives '7 2 /' 3
gives '7 4 %' 3
gives '6 3 &' 2
gives "12 18 '" 6
gives '1 2 (' '2 1'
gives '2 10 )' 1024
fails '1 +'
fails '1 0 /'
fails '1 2 ?'
fails '1 2 3 4 5 6 7 8 9'
fails -i missing
[ "$(printf '1 1 +\n2 2 +\n' | ./tally | xargs)" = '2 4' ]
echo '3 3 *' >"$folder/sums"
./tally -i "$folder/sums" -o "$folder/results"
[ "$(cat "$folder/results")" = 9 ]
