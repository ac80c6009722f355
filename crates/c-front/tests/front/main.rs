//! Tests of the front end through its public interface.

mod arithmetic;
mod decisions;
mod declarations;
mod loading;
mod machine;
mod sharing;
mod sites;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use vouchsafe_c_front::{CLANG, Error, Loaded};
use vouchsafe_ir::{FunctionId, Program};

/// A C file in a directory of its own.
struct File {
    directory: TempDir,
    path: PathBuf,
}

impl File {
    fn new(text: impl AsRef<[u8]>) -> Self {
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("subject.c");
        std::fs::write(&path, text).unwrap();
        Self { directory, path }
    }

    fn with_header(self, name: &str, text: &str) -> Self {
        std::fs::write(self.directory.path().join(name), text).unwrap();
        self
    }

    /// Also verifies what it loads.
    fn load_with(&self, flags: &[&str]) -> Result<Loaded, Error> {
        let flags: Vec<_> = flags.iter().map(|flag| flag.to_string()).collect();
        let loaded = vouchsafe_c_front::load(&self.path, &flags)?;
        for program in loaded.shifted.iter().chain([&loaded.program]) {
            assert_eq!(vouchsafe_ir::verify(program), Ok(()));
        }
        Ok(loaded)
    }

    fn program(&self) -> Program {
        self.load_with(&[]).unwrap_or_else(|error| panic!("{error}")).program
    }

    fn build(&self, flags: &[&str]) -> PathBuf {
        let built = self.directory.path().join("built");
        output(Command::new(CLANG).arg("-w").arg(&self.path).args(flags).arg("-o").arg(&built));
        built
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/front/c").join(name)).unwrap()
}

fn function(program: &Program, name: &str) -> FunctionId {
    program.functions.iter().find(|(_, it)| it.name == name).unwrap_or_else(|| panic!("no function {name}")).0
}

#[test]
fn code_matches_its_snapshot() {
    insta::assert_snapshot!(File::new(fixture("code.c")).program());
}
