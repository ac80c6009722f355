//! Makes the same calls in the interpreter and in a native build.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use vouchsafe_c_front::CLANG;
use vouchsafe_exec::{Fault, Holder, Image, Machine, Stop};
use vouchsafe_ir::{Class, Program};
use vouchsafe_search::Input;

pub const PRELUDE: &str = include_str!("c/prelude.h");
const OUTCOME_WORDS: u64 = 10;
const SANITIZERS: [&str; 2] = ["-fsanitize=address,undefined", "-fsanitize-trap=undefined"];

pub type Arguments = [u64; 10];

pub struct Case {
    /// Defines `CASE(@run)`. Each `@` becomes a prefix that no other case has.
    pub source: String,
    pub calls: Vec<Arguments>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    Sanitized,
    /// ASan replaces much of the C library, so only this build shows what glibc does. No call may fault.
    Plain,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub clean: usize,
    pub faults: BTreeMap<&'static str, usize>,
    /// Runs of which the interpreter says that no test may rest on them.
    pub declined: usize,
    pub disagreements: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum Outcome {
    /// `None` for a word that the interpreter does not vouch for.
    Returned(Vec<Option<u64>>),
    Undefined(Option<Fault>),
    Declined,
    Stopped(String),
}

impl Tally {
    pub fn compare(&mut self, cases: &[Case], build: Build, flags: &[&str]) {
        let directory = tempfile::tempdir().unwrap();
        let named = |(index, case): (usize, &Case)| case.source.replace('@', &format!("case{index}_")) + "\n";
        let source = PRELUDE.to_owned() + &String::from_iter(cases.iter().enumerate().map(named));
        let (program, native) = std::thread::scope(|scope| {
            let native = scope.spawn(|| run_natively(directory.path(), &source, cases, build, flags));
            (load(&source, flags), native.join().unwrap())
        });
        let (image, mut native) = (Image::new(&program), native.into_iter());
        for (index, case) in cases.iter().enumerate() {
            let name = format!("case{index}_run");
            let function = program.functions.iter().find(|(_, function)| function.name == name).unwrap().0;
            let mut machine = Machine::new(&image, function);
            let mut differences = Vec::new();
            for (arguments, native) in case.calls.iter().zip(&mut native) {
                match (interpret(&mut machine, arguments), native) {
                    (Outcome::Declined, _) => self.declined += 1,
                    (Outcome::Undefined(Some(fault)), Outcome::Undefined(_)) => {
                        *self.faults.entry(fault.describe().0).or_default() += 1;
                    }
                    (ours, native) if ours == native => self.clean += 1,
                    (ours, native) => differences.push(format!(
                        "with {}\n  interpreted: {}\n  native:      {}\n",
                        show(arguments),
                        ours.show(&machine, &source),
                        native.show(&machine, "")
                    )),
                }
            }
            if !differences.is_empty() {
                let shown = differences[..differences.len().min(3)].concat();
                self.disagreements.push(format!("{}\n{} calls differ, as {shown}", case.source, differences.len()));
            }
        }
    }

    /// Fails on any disagreement, and unless this percentage of the runs was clean.
    pub fn require_agreement(&mut self, least_clean: usize) {
        self.disagreements.sort_by_key(String::len);
        let shortest = self.disagreements[..self.disagreements.len().min(12)].join("\n");
        println!("{} runs: {} clean, {} declined, faults {:?}", self.runs(), self.clean, self.declined, self.faults);
        assert!(shortest.is_empty(), "{} cases disagree:\n{shortest}", self.disagreements.len());
        assert!(self.clean > 0 && 100 * self.clean >= least_clean * self.runs(), "too few runs were clean");
    }

    pub fn runs(&self) -> usize {
        self.clean + self.declined + self.faults.values().sum::<usize>()
    }
}

impl Outcome {
    fn show(&self, machine: &Machine, source: &str) -> String {
        match self {
            Self::Returned(words) if words.contains(&None) => format!("{words:x?}"),
            Self::Returned(words) => show(&Vec::from_iter(words.iter().flatten().copied())),
            _ => format!("{self:?} {}", source.lines().nth(machine.place().line as usize - 1).unwrap_or("")),
        }
    }
}

/// Two numbers, and the rest as text.
fn show(words: &[u64]) -> String {
    let bytes = Vec::from_iter(words[2..].iter().flat_map(|word| word.to_le_bytes()));
    let texts = bytes.chunks(32).map(|text| text.escape_ascii().to_string().trim_end_matches("\\x00").to_owned());
    format!("{:#x} {:#x} \"{}\"", words[0], words[1], Vec::from_iter(texts).join("\" \""))
}

pub fn load(source: &str, flags: &[&str]) -> Program {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cases.c");
    fs::write(&path, source).unwrap();
    let flags = Vec::from_iter(flags.iter().map(|flag| flag.to_string()));
    vouchsafe_c_front::load(&path, &flags).unwrap_or_else(|error| panic!("{error}")).program
}

fn interpret(machine: &mut Machine, arguments: &Arguments) -> Outcome {
    // Inputs get their numbers when a run first reads them.
    if machine.record.is_none() {
        machine.run_recorded(&Input::default());
    }
    let record = machine.record.as_ref().unwrap();
    let setting = |(&passed, &word)| {
        let vouchsafe_exec::Passed::Input(param) = passed else { panic!("{passed:?}") };
        (record.settings.iter().find(|setting| setting.cell.holder == Holder::Object(param)).unwrap().var, word)
    };
    let input = record.invocations[0].params.iter().zip(arguments).map(setting).collect();
    machine.run_recorded(&input);
    match machine.stop {
        None => {
            let start = machine.record.as_ref().unwrap().result.unwrap();
            Outcome::Returned((0..OUTCOME_WORDS).map(|it| machine.peek_known(start + 8 * it, 8, Class::Int)).collect())
        }
        Some(Stop::Fault(fault)) => Outcome::Undefined(Some(fault)),
        Some(Stop::Implausible | Stop::OutOfPatience) => Outcome::Declined,
        Some(stop) => Outcome::Stopped(format!("{stop:?}")),
    }
}

fn run_natively(directory: &Path, source: &str, cases: &[Case], build: Build, flags: &[&str]) -> Vec<Outcome> {
    let (mut table, mut calls) = (String::new(), Vec::new());
    for (index, case) in cases.iter().enumerate() {
        write!(table, "case{index}_run, ").unwrap();
        calls.extend(case.calls.iter().flat_map(|call| [index as u64].into_iter().chain(*call)));
    }
    let driver = include_str!("c/driver.c");
    fs::write(directory.join("native.c"), format!("{source}CASE((*cases[])) = {{{table}}};\n{driver}")).unwrap();
    fs::write(directory.join("calls"), Vec::from_iter(calls.into_iter().flat_map(u64::to_le_bytes))).unwrap();
    let mut compile = Command::new(CLANG);
    compile.current_dir(directory).args(["-O0", "-w", "-ffp-contract=off", "native.c", "-o", "native", "-lm"]);
    output(compile.args(flags).args(SANITIZERS.iter().filter(|_| build == Build::Sanitized)));
    let lines = output(Command::new(directory.join("native")).stdin(File::open(directory.join("calls")).unwrap()));
    assert_eq!(lines.lines().count(), cases.iter().map(|case| case.calls.len()).sum::<usize>());
    let outcome = |line: &str| match line {
        "" => Outcome::Undefined(None),
        _ => Outcome::Returned(line.split_whitespace().map(|word| Some(word.parse().unwrap())).collect()),
    };
    lines.lines().map(outcome).collect()
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
