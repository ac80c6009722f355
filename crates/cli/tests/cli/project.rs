//! A folder with one source file, and the commands that users run in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;
use vouchsafe_evidence::{Goal, Results, Verdict};

pub const EXAMPLE: &str = include_str!("../../../../examples/charger.c");
pub const SIGN: &str =
    "int sign(int x)\n{\n    if (x == 0)\n        return 0;\n    if (x < 0)\n        return -1;\n    return 1;\n}\n";

pub struct Project(TempDir);

pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned()
}

pub fn is_covered(goal: &Goal) -> bool {
    matches!(goal.verdict, Verdict::Covered { .. })
}

impl Project {
    pub fn new(source: impl AsRef<[u8]>) -> Self {
        let project = Self(tempfile::Builder::new().prefix("a project ").tempdir().unwrap());
        project.write("unit.c", source);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a program here, with vouchsafe on its path.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let binaries = Path::new(env!("CARGO_BIN_EXE_vouchsafe")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        Command::new(program).args(arguments).current_dir(&self.0).env("PATH", path).output().unwrap()
    }

    pub fn try_generate(&self, arguments: &[&str]) -> Output {
        let budget: &[&str] = if arguments.contains(&"--budget") { &[] } else { &["--budget", "0.3"] };
        self.run("vouchsafe", &[&["gen", "unit.c", "--out", "suite"], budget, arguments].concat())
    }

    /// Generates a suite, in which the native runs must agree with the interpreter.
    pub fn generate(&self, arguments: &[&str]) -> Results {
        let output = self.try_generate(arguments);
        assert!(output.status.success(), "{}", text(&output));
        let results = self.results();
        assert!(results.disagreements.is_empty(), "{:#?}", results.disagreements);
        results
    }

    /// What vouchsafe says, which must end with this status.
    pub fn expect(&self, status: i32, arguments: &[&str]) -> String {
        let output = self.run("vouchsafe", arguments);
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {}", text(&output));
        text(&output)
    }

    pub fn results(&self) -> Results {
        Results::from_json(self.read("suite/results.json").as_bytes()).unwrap()
    }

    pub fn tests(&self) -> String {
        self.read("suite/test_unit.c")
    }

    pub fn make(&self, arguments: &[&str]) -> Output {
        self.run("make", &[&["-s", "-C", "suite"], arguments].concat())
    }

    pub fn assert_passes(&self, arguments: &[&str]) {
        let output = self.make(&[&["check"], arguments].concat());
        assert!(output.status.success(), "{}\n{}", text(&output), self.tests());
    }
}
