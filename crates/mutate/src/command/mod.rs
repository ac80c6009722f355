//! Any test command. It is built twice in a copy of the tree: to learn each file's flags, and then with the faults.

mod confine;
mod harness;
mod tree;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bstr::ByteSlice;
use vouchsafe_c_suite::{absolute_flags, resolved};
use vouchsafe_cover::Compilers;
use vouchsafe_run::{Finished, Limits};

use crate::{Error, Harness, Measured, Request, Stage, Subject};

const LIMITS: Limits =
    Limits { wall: Duration::from_secs(3600), cpu_seconds: 3600, memory_bytes: None, file_bytes: 4 << 30 };
/// How much of what a failed command printed an error quotes.
const QUOTED_LINES: usize = 20;

pub struct TestCommand<'a> {
    /// The top of the tree, and the folder in it where the commands run. Both are canonical.
    pub root: PathBuf,
    pub folder: PathBuf,
    /// For the shell. Without `build`, `test` builds too.
    pub build: Option<String>,
    /// Prints the tests' names, which then take the place of `{}` in `test`.
    pub list: Option<String>,
    pub test: Vec<String>,
    /// With none, all that the build compiles and that `is_product` takes, given their paths from the root.
    pub files: Vec<PathBuf>,
    pub is_product: &'a (dyn Fn(&Path) -> bool + Sync),
    pub has_network: bool,
    /// A command that passes its further arguments to [`vouchsafe_cover::compile`].
    pub launcher: Vec<OsString>,
}

struct Workplace<'a> {
    command: &'a TestCommand<'a>,
    scratch: &'a Path,
    copy: PathBuf,
    compilers: Compilers,
    fence: confine::Fence,
    /// The subjects, in the copy.
    sources: Vec<PathBuf>,
}

fn tail(finished: &Finished) -> String {
    let said = [&finished.stdout[..], &finished.stderr].concat();
    let lines: Vec<_> = said.lines().map(|line| line.to_str_lossy()).collect();
    format!("{}\n{}", finished.ending, lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")).trim().to_owned()
}

pub fn measure_command(command: &TestCommand, request: &Request) -> Result<Measured, Error> {
    let scratch = tempfile::Builder::new().prefix("vouchsafe-").tempdir().map_err(Error::at(&std::env::temp_dir()))?;
    let scratch = &scratch.path().canonicalize().map_err(Error::at(scratch.path()))?;
    let control = format!(
        "#define CONTROL \"{}\"\n",
        scratch
            .join(harness::CONTROL)
            .as_os_str()
            .as_encoded_bytes()
            .iter()
            .map(|byte| format!("\\{byte:03o}"))
            .collect::<String>()
    );
    let hooks = control + include_str!("../../runtime/switch.c");
    let compilers = Compilers::install(&scratch.join("bin"), scratch, &command.launcher, &hooks)?;
    let copy = scratch.join("tree").join(command.root.file_name().unwrap_or_default());
    let fence = confine::Fence::new(scratch, &command.root, command.has_network)?;
    let mut workplace = Workplace { command, scratch, copy, compilers, fence, sources: Vec::new() };
    workplace.build_with(&[], 0)?;
    let mut subjects = workplace.subjects()?;
    if let Some(faults) = &request.faults {
        faults.require_among(&Vec::from_iter(subjects.iter().map(|it| it.home.clone())))?;
    }
    subjects.retain(|it| request.concerns(&it.home) || request.faults.is_some());
    workplace.sources = subjects.iter().map(|it| it.source.clone()).collect();
    let mut measured = crate::measure(&subjects, &workplace, request)?;
    measured.mutation.command = Some(command.test.join(" "));
    Ok(measured)
}

impl Workplace<'_> {
    fn execute(&self, words: &[String], limits: Limits) -> Result<Finished, Error> {
        let TestCommand { root, folder, .. } = self.command;
        let [program, arguments @ ..] = words else { return Err(Error::refused("mutate", "no command is given")) };
        let folder = self.copy.join(folder.strip_prefix(root).unwrap_or(Path::new("")));
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&folder).env("PWD", &folder).env("TMPDIR", self.scratch);
        self.compilers.serve(&mut command)?;
        self.fence.enclose(&mut command);
        vouchsafe_run::run(command, &[], limits).map_err(Error::at(Path::new(program)))
    }

    /// What a command prints, which must succeed.
    fn require(&self, words: &[String]) -> Result<Vec<u8>, Error> {
        let finished = self.execute(words, LIMITS)?;
        let place = format!("`{}`", words.join(" ").trim_start_matches("sh -c "));
        let advice = "in a copy of the tree, without any configured CMake or Meson folder, it";
        if finished.succeeded() {
            Ok(finished.stdout)
        } else {
            Err(Error::refused(place, format!("{advice} {}", tail(&finished))))
        }
    }

    /// Builds a fresh copy, with texts in the place of the sources.
    fn build_with(&self, texts: &[Vec<u8>], probes: usize) -> Result<(), Error> {
        tree::copy_for_building(&self.command.root, &self.copy, self.scratch)?;
        let mut flags = Vec::from_iter(
            ["-O0", "-w", "-Qunused-arguments", "-ftrivial-auto-var-init=pattern", "-fno-sanitize=all"]
                .map(String::from),
        );
        for (index, (source, text)) in self.sources.iter().zip(texts).enumerate() {
            let substitute = self.scratch.join(format!("{index}.c"));
            std::fs::write(&substitute, text).map_err(Error::at(&substitute))?;
            flags.extend(
                ["-Xclang", "-remap-file", "-Xclang", &format!("{};{}", source.display(), substitute.display())]
                    .map(String::from),
            );
        }
        self.compilers.add_flags(&flags)?;
        harness::set_control(self.scratch, probes, &[], u64::MAX)?;
        self.require(&self.command.build.as_deref().map_or(self.command.test.clone(), shell)).map(drop)
    }

    /// The chosen files, each with the flags of the first compilation that reads it.
    fn subjects(&self) -> Result<Vec<Subject>, Error> {
        let (root, mut compiled) = (&self.command.root, Vec::new());
        for (folder, arguments) in self.compilers.calls() {
            let sources = arguments
                .iter()
                .filter(|it| it.ends_with(".c") && !it.starts_with('-'))
                .map(|it| resolved(&folder.join(it)));
            let mut flags = absolute_flags(&arguments, &folder)?;
            flags.retain(|it| {
                it.starts_with('-')
                    || !folder.join(it).extension().is_some_and(|it| it == "o" || it == "a" || it == "so")
            });
            compiled
                .extend(sources.filter_map(|it| Some((it.strip_prefix(&self.copy).ok()?.to_owned(), flags.clone()))));
        }
        let mut names: Vec<PathBuf> =
            self.command.files.iter().map(|it| it.strip_prefix(root).unwrap_or(it).to_owned()).collect();
        if names.is_empty() {
            names.extend(
                compiled
                    .iter()
                    .map(|(name, _)| name.clone())
                    .filter(|it| (self.command.is_product)(it) && root.join(it).is_file()),
            );
        }
        names.sort();
        names.dedup();
        let subject = |name: PathBuf| {
            let (source, quoted) =
                (self.copy.join(&name), format!("{}\"", name.file_name().unwrap_or_default().display()));
            // What another file has before it includes this one.
            let prelude = |other: &PathBuf| {
                let text = std::fs::read(self.copy.join(other)).ok()?;
                Some(text[..text.find(&quoted)?].to_vec())
            };
            let (own, others): (Vec<_>, Vec<_>) = compiled.iter().partition(|(other, _)| *other == name);
            let includers: Vec<_> =
                others.into_iter().filter_map(|(other, flags)| Some((prelude(other)?, flags))).collect();
            let mut all: Vec<&Vec<String>> =
                own.iter().map(|it| &it.1).chain(includers.iter().map(|it| it.1)).collect();
            all.dedup();
            let [flags, others @ ..] = &all[..] else {
                return Err(Error::refused(name.display(), "the build does not compile it with cc, gcc, clang or $CC"));
            };
            let meaning = |flags| vouchsafe_c_front::meaning(&source, flags).ok();
            let first = others.first().and_then(|_| meaning(flags));
            let has_variants =
                includers.iter().any(|it| it.0.contains_str("#define")) || others.iter().any(|it| meaning(it) != first);
            Ok(Subject { flags: flags.to_vec(), source, home: root.join(&name), has_variants })
        };
        if names.is_empty() {
            return Err(Error::refused(
                "mutate",
                "the build compiles no file of the product with cc, gcc, clang or $CC; name the files to mutate",
            ));
        }
        names.into_iter().map(subject).collect()
    }
}

fn shell(script: &str) -> Vec<String> {
    ["sh", "-c", script].map(String::from).into()
}

impl Stage for Workplace<'_> {
    fn build(&self, texts: &[Vec<u8>], probes: usize, _: bool) -> Result<Box<dyn Harness + '_>, Error> {
        self.build_with(texts, probes)?;
        Ok(Box::new(harness::Tests::survey(self, probes)?))
    }
}
