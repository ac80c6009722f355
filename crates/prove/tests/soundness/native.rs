//! What native runs of random programs meet. UBSan ends a run at its first undefined behaviour.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use vouchsafe_c_front::CLANG;
use vouchsafe_evidence::Vector;

/// Conditions go by line and index. A label counts as a first condition that is true.
#[derive(Default)]
pub struct Seen {
    pub branches: BTreeSet<(u32, u8, bool)>,
    pub vectors: BTreeMap<u32, Vec<Vector>>,
    /// The least and the greatest value that was compared with a constant.
    pub ranges: BTreeMap<(u32, u8), (i64, i64)>,
}

pub fn run(source: &str, entries: &[String]) -> Seen {
    let directory = tempfile::tempdir().unwrap();
    let text = format!(
        "{}#line 1\n{source}typedef int entry(u8, i8, u8 *, u8 *, u32 *, struct record *);\n\
         static entry *entries[] = {{{}}};\nenum {{ LINES = {} }};\n{}",
        include_str!("c/recorder.h"),
        entries.join(", "),
        source.lines().count() + 1,
        include_str!("c/driver.c")
    );
    std::fs::write(directory.path().join("native.c"), text).unwrap();
    let flags = ["-O0", "-w", "-ffp-contract=off", "-fsanitize=undefined", "-fsanitize-trap=undefined"];
    output(Command::new(CLANG).current_dir(&directory).args(flags).args(["native.c", "-o", "native"]));
    let mut seen = Seen::default();
    for line in output(&mut Command::new(directory.path().join("native"))).lines() {
        let (kind, numbers) = line.split_once(' ').unwrap();
        let numbers: Vec<i64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        match (kind, &numbers[..]) {
            ("branch", &[line, index, value]) => _ = seen.branches.insert((line as u32, index as u8, value == 1)),
            ("range", &[line, index, low, high]) => _ = seen.ranges.insert((line as u32, index as u8), (low, high)),
            ("vector", &[line, evaluated, values, outcome]) => {
                let vector = Vector { evaluated: evaluated as u128, values: values as u128, outcome: outcome == 1 };
                seen.vectors.entry(line as u32).or_default().push(vector);
            }
            _ => panic!("{line}"),
        }
    }
    seen
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
