//! The user's compiler flags, as a suite passes them on.

use std::path::Path;

use crate::Error;

/// What every build of the tests adds. With `__OPTIMIZE__`, glibc's headers would inline calls that have stubs.
pub const SUITE_FLAGS: [&str; 5] =
    ["-fno-builtin", "-fno-strict-aliasing", "-ffp-contract=off", "-U__OPTIMIZE__", "-U_FORTIFY_SOURCE"];

const TAKE_A_PATH: &str = "-I -iquote -isystem -idirafter -isysroot --sysroot= --sysroot -include -imacros @";
/// These fall back on the include path.
const TAKE_A_HEADER: &str = "-include -imacros";
const TAKE_A_WORD: &str = "-D -U -Xclang -Xpreprocessor -mllvm -target";

/// These choose outputs, optimisation, instrumentation or linking, all of which the suite decides.
const DROPPED: &str = "-c -S -E -v -s -static -shared -pie -no-pie -fsyntax-only -nostdlib -nostartfiles -nodefaultlibs
    -fno-pic -fno-PIC -fno-pie -fno-PIE --coverage -ftest-coverage -pg -ftrapv";
const DROPPED_WITH_A_WORD: &str = "-o -x -MF -MT -MQ -MJ -L -l -T -Xlinker --param --output --serialize-diagnostics";
const DROPPED_PREFIXES: &str = "-o -x -O -M -g -L -l -T -pedantic -save-temps -flto -fsanitize -fprofile -fcoverage
    -fdiagnostics -fcolor -fmax-errors -ferror-limit -fno-sanitize -finstrument -emit- --save-temps -ffile-prefix-map
    -fdebug- -ftime- -fstack-usage -ftrivial-auto-var-init";

fn lists(list: &str, flag: &str) -> bool {
    list.split_whitespace().any(|listed| listed == flag)
}

/// The flags that bear on what the source means, with each path passed through `relocate`.
pub fn relocated(
    flags: &[String],
    relocate: impl Fn(&Path) -> Result<String, Error>,
    base: &Path,
) -> Result<Vec<String>, Error> {
    let mut kept = Vec::new();
    let mut flags = flags.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        if let Some(option) = TAKE_A_PATH.split_whitespace().find(|option| flag.starts_with(option)) {
            let written = if flag == option { flags.next().unwrap_or(".") } else { &flag[option.len()..] };
            let path = base.join(written);
            let is_searched_for = lists(TAKE_A_HEADER, option) && !path.exists();
            let path = if is_searched_for { written.to_owned() } else { relocate(&path)? };
            if matches!(option, "-I" | "--sysroot=" | "@") {
                kept.push(format!("{option}{path}"));
            } else {
                kept.extend([option.to_owned(), path]);
            }
        } else if lists(TAKE_A_WORD, flag) {
            kept.extend([Some(flag), flags.next()].into_iter().flatten().map(str::to_owned));
        } else if lists(DROPPED_WITH_A_WORD, flag) {
            flags.next();
        } else if let Some(warning) = flag.strip_prefix("-Wno-error=") {
            // Compilers put up with an unknown warning only in this form.
            kept.push(format!("-Wno-{warning}"));
        } else if !is_dropped(flag) {
            kept.push(flag.to_owned());
        }
    }
    Ok(kept)
}

/// The same, with the paths that are relative to `base` made absolute.
pub fn absolute(flags: &[String], base: &Path) -> Result<Vec<String>, Error> {
    relocated(flags, |path| Ok(crate::layout::resolved(path).to_string_lossy().into_owned()), base)
}

fn is_dropped(flag: &str) -> bool {
    // One compiler's warnings are errors to another.
    let asks_for_warnings =
        flag.starts_with("-W") && !["-Wno-", "-Wp,-D", "-Wp,-U"].iter().any(|kept| flag.starts_with(kept));
    let is_input = !flag.starts_with('-') && flag.ends_with(".c");
    asks_for_warnings
        || is_input
        || lists(DROPPED, flag)
        || DROPPED_PREFIXES.split_whitespace().any(|prefix| flag.starts_with(prefix))
}

/// The flags that the runtime and the link must share with the tests.
pub fn machine_flags(flags: &[String]) -> Vec<String> {
    let mut machine = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        if lists(TAKE_A_WORD, flag) {
            flags.next();
        } else if flag.starts_with("-m") || flag == "-pthread" {
            machine.push(flag.clone());
        }
    }
    machine
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed_on(flags: &str) -> String {
        let flags: Vec<String> = flags.split(' ').map(str::to_owned).collect();
        relocated(&flags, |path| Ok(format!("<{}>", path.display())), Path::new("/base")).unwrap().join(" ")
    }

    #[test]
    fn keeps_only_what_bears_on_meaning() {
        let flags = "-c -o a.o -O2 -MD -MF a.d -Werror -Wall -Wno-error=main -std=c99 -D -o -lm -fshort-enums -g3";
        assert_eq!(passed_on(flags), "-Wno-main -std=c99 -D -o -fshort-enums");
    }

    #[test]
    fn relocates_paths_in_either_spelling() {
        assert_eq!(
            passed_on("-Ia -I b -isystem/c -include nowhere.h"),
            "-I</base/a> -I</base/b> -isystem </c> -include nowhere.h"
        );
    }
}
