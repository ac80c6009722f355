//! A source file in a temporary project, and the ways a user would get at its suite.
#![allow(dead_code)] // Each test program uses its own part.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use vouchsafe_c_suite::{Callback, Confirmation, Draft, Error, Outcome, Style, Suite, Tables, Test, Written};
use vouchsafe_ir::{FunctionId, Program, TypeKind};

pub struct Project {
    pub root: TempDir,
    pub source: PathBuf,
    pub flags: Vec<String>,
    pub program: Program,
    pub tables: Tables,
    pub callbacks: Vec<Callback>,
}

pub fn test(name: &str, body: &str) -> Test {
    Test { name: name.to_owned(), text: format!("/* Shows {name} */\nTEST({name})\n{{\n    {body}\n}}\n") }
}

pub fn numbered(bodies: &[&str]) -> Vec<Test> {
    bodies.iter().enumerate().map(|(index, body)| test(&format!("case_{index}"), body)).collect()
}

pub fn message(outcome: &Outcome) -> &str {
    match outcome {
        Outcome::Passed { .. } => "passed",
        Outcome::Failed { message, .. } => message,
        Outcome::Skipped => "skipped",
    }
}

impl Project {
    pub fn new(text: &str) -> Self {
        Self::at(tempfile::tempdir().unwrap(), "unit.c", text, Vec::new())
    }

    pub fn at(root: TempDir, name: &str, text: &str, flags: Vec<String>) -> Self {
        let source = root.path().join(name);
        fs::write(&source, text).unwrap();
        let program = vouchsafe_c_front::load(&source, &flags).unwrap().program;
        Self { root, source, flags, program, tables: Tables::default(), callbacks: Vec::new() }
    }

    pub fn function(&self, name: &str) -> FunctionId {
        self.program.functions.iter().find(|(_, function)| function.name == name).unwrap().0
    }

    /// Adds a callback that suits the first parameter of `taker`.
    pub fn with_callback(mut self, name: &str, taker: &str) -> Self {
        let kind = |ty| &self.program.types[ty].kind;
        let TypeKind::Function(signature) = kind(self.program.functions[self.function(taker)].ty.unwrap()) else {
            panic!()
        };
        let &TypeKind::Pointer(ty) = kind(signature.params[0].ty) else { panic!() };
        self.callbacks.push(Callback { name: name.to_owned(), ty });
        self
    }

    pub fn draft(&self, tests: &[Test], findings: &[Test]) -> Draft<'_> {
        Draft {
            source: &self.source,
            flags: &self.flags,
            program: &self.program,
            callbacks: self.callbacks.clone(),
            style: &Style::Plain,
            tables: &self.tables,
            tests: tests.to_vec(),
            findings: findings.to_vec(),
        }
    }

    pub fn confirm(&self, tests: &[Test], findings: &[Test]) -> Confirmation {
        vouchsafe_c_suite::confirm(&self.draft(tests, findings)).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn suite(&self) -> PathBuf {
        self.root.path().join("tests")
    }

    pub fn write(&self, tests: &[Test], findings: &[Test]) -> Result<Written, Error> {
        vouchsafe_c_suite::write(
            &self.draft(tests, findings),
            &self.suite(),
            Suite::open(&self.suite())?,
            |renamed, _, _| {
                Ok(vouchsafe_c_suite::Evidence {
                    files: vec![("results.json", format!("{renamed:?}"))],
                    ..Default::default()
                })
            },
        )
    }

    pub fn refresh(&self) {
        vouchsafe_c_suite::refresh(Suite::open_existing(&self.suite()).unwrap(), &self.tables).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.suite().join(name)).unwrap()).into_owned()
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(String) -> String) {
        fs::write(self.suite().join(name), change(self.read(name))).unwrap();
    }

    /// Whether make succeeded, and all that it printed. vouchsafe is not installed unless an argument says so.
    pub fn make(&self, arguments: &[&str]) -> (bool, String) {
        let mut make = Command::new("make");
        make.env_remove("MAKEFLAGS").arg("-sC").arg(self.suite()).arg("VOUCHSAFE=false").args(arguments);
        let output = make.output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned())
    }

    /// The tests pass when confirmed, and when built by make, without a word from either compiler.
    pub fn assert_all_pass(&self, tests: &[Test]) {
        let confirmation = self.confirm(tests, &[]);
        assert_eq!(confirmation.gcc_skipped, None);
        for (test, outcome) in tests.iter().zip(&confirmation.tests) {
            assert_eq!(message(outcome), "passed", "{}", test.text);
        }
        self.write(tests, &[]).unwrap();
        for compiler in ["gcc", vouchsafe_c_front::CLANG] {
            for level in ["-O0", "-O2"] {
                let made = self.make(&["check", &format!("CC={compiler}"), &format!("CFLAGS=-Wall -Wextra {level}")]);
                assert_eq!(made, (true, format!("{} passed, 0 failed\n", tests.len())), "{compiler} {level}");
            }
        }
    }
}
