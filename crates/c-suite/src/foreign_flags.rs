//! Makes the flags of a build by gcc fit clang.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;

use crate::{Error, tools};

/// gcc 12 only warns of these.
const TOLERATED: [&str; 6] = [
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-incompatible-function-pointer-types",
    "-Wno-return-mismatch",
];

/// These take the next word, or are known to be fine.
const NEVER_ASKED: [&str; 5] = ["-mllvm", "-fPIC", "-fpic", "-fPIE", "-fpie"];

pub struct Fitted {
    pub kept: Vec<String>,
    /// Those that clang refuses.
    pub dropped: Vec<String>,
}

/// Whether clang takes these flags. A project has the same few for all its files.
fn accepts(flags: &[&String]) -> Result<bool, Error> {
    static ANSWERS: Mutex<BTreeMap<Vec<String>, bool>> = Mutex::new(BTreeMap::new());
    let mut answers = ANSWERS.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let key: Vec<String> = flags.iter().copied().cloned().collect();
    if !answers.contains_key(&key) {
        let mut command = Command::new(vouchsafe_c_front::CLANG);
        command.args(flags).args(["-w", "-fsyntax-only", "-xc", "/dev/null"]);
        answers.insert(key.clone(), flags.is_empty() || tools::attempt(command)?.succeeded());
    }
    Ok(answers[&key])
}

pub fn for_clang(flags: &[String]) -> Result<Fitted, Error> {
    let is_doubtful = |&(index, flag): &(usize, &String)| {
        let is_value = index > 0 && (flags[index - 1].starts_with("-X") || flags[index - 1] == "-mllvm");
        ["-f", "-m", "-specs", "--specs"].iter().any(|prefix| flag.starts_with(prefix))
            && !is_value
            && !NEVER_ASKED.contains(&flag.as_str())
    };
    let doubtful: Vec<&String> = flags.iter().enumerate().filter(is_doubtful).map(|(_, flag)| flag).collect();
    let mut dropped = Vec::new();
    if !accepts(&doubtful)? {
        for flag in doubtful {
            // These choose another machine, and a suite for this one would say nothing of it.
            let is_for_target = ["-mcpu=", "-mthumb", "-mmcu=", "-mabi="].iter().any(|it| flag.starts_with(it));
            dropped.extend((!is_for_target && !accepts(&[flag])?).then(|| flag.clone()));
        }
    }
    let kept = flags.iter().filter(|flag| !dropped.contains(flag)).cloned().chain(TOLERATED.map(String::from));
    Ok(Fitted { kept: kept.collect(), dropped })
}
