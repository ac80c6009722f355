#!/bin/sh
# Stands for a vendor's own test command: it starts the gzip on the path several hundred times, in the current folder.
seq 1 20000 >numbers
head -c 70000 /usr/share/common-licenses/GPL-3 >text
yes abc | head -c 100000 >repeated
gzip -cn numbers >dense
printf x >byte
: >empty
for input in numbers text repeated dense byte empty; do
    for level in 1 2 3 4 5 6 7 8 9; do
        gzip -cn -$level $input >packed.gz
        gzip -dc packed.gz >/dev/null
        gzip -t packed.gz
        gzip -lv packed.gz >/dev/null
        gzip -n -$level --rsyncable <$input >/dev/null
    done
    for options in -k -v -N "-S .z" -f -q --synchronous -r; do
        rm -rf work && mkdir work && cp $input work/file
        # shellcheck disable=SC2086 # a list of words
        gzip $options work/file && gzip -dfr $options work
    done
done 2>/dev/null
gzip -cn text >packed.gz
for length in 1 2 3 5 9 10 11 20 50 100 1000 5000 12000; do
    head -c $length packed.gz >cut.gz
    { cat cut.gz && printf '\377\0\125' && tail -c +$((length + 4)) packed.gz; } >damaged.gz
    for options in -dc -t -l -dcf; do
        gzip $options cut.gz
        gzip $options damaged.gz
    done
done >/dev/null 2>&1
for magic in '\037\235\220' '\037\235\214' '\037\036' '\037\240' 'PK\003\004'; do
    for input in text numbers dense; do
        # shellcheck disable=SC2059 # it has escapes
        { printf "$magic" && head -c 3000 $input; } | gzip -dc
    done
done >/dev/null 2>&1
for options in --help --version --license --nonsense --s -b -S "-b x" missing "-d text" . "-l text"; do
    # shellcheck disable=SC2086 # a list of words
    gzip $options </dev/null
done >/dev/null 2>&1
exit 0
