//! The command line.

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use vouchsafe_engine::{Isolate, LARGEST_BUDGET, Strength};
use vouchsafe_evidence::Criterion;
use vouchsafe_project::StyleName;
use vouchsafe_report::{Format, Threshold};

/// Generates MC/DC unit tests for C and for WinCC OA's CTRL.
#[derive(Parser)]
#[command(name = "vouchsafe", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a vouchsafe.toml for the project in the current folder
    Init {
        /// The project's compile_commands.json [default: the nearest below the current folder]
        #[arg(short = 'p', long, value_name = "FILE")]
        compile_commands: Option<PathBuf>,
    },
    /// Measure the tests that you already have, so that `gen` writes only what is missing
    Cover(Cover),
    /// Write a unit suite for a C or CTRL file or a whole project, and confirm it by running it
    Gen(Box<Gen>),
    /// Run a suite, and show each change of behaviour as expected against actual
    Check(Check),
    /// Accept changes of behaviour, and add tests for new goals
    Update(Update),
    /// Measure what tests catch: put faults into the code, one at a time or in pairs
    Mutate(Box<Mutate>),
    /// Say that tests verify a requirement
    Approve(Approve),
    /// Give stubs and the beginning of a test that you are to write, in C or as a table
    Scaffold(Scaffold),
    /// Write the evidence of one or more suites as HTML and as files for CI
    Report(Report),
    /// Tell how the goals of one line are tested, proved or justified, or why they are open
    Explain(Explain),
    /// Run WinCC OA's CTRL, and check our interpreter against a real installation
    #[command(subcommand)]
    Ctrl(Ctrl),
    /// Derive tests from a model of what the code should do
    #[command(subcommand)]
    Model(Box<crate::commands::Model>),
    /// Prove to a customer how much of a binary your tests cover, without showing the source or most tests
    #[command(subcommand)]
    Cert(Box<crate::commands::Cert>),
    /// Bring a suite's same-file stubs and tables up to date (its Makefile calls this)
    Refresh {
        /// The suite's folder
        dir: PathBuf,
    },
    /// Does one file of a project
    #[command(hide = true)]
    Worker,
    /// Stands for the C compiler during `cover` and `mutate`
    #[command(hide = true)]
    Compiler {
        #[arg(last = true)]
        arguments: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum Ctrl {
    /// Run a script or its tests, without WinCC OA
    Run {
        /// A script with a main; or a suite's or a project's folder
        script: PathBuf,
        /// What main is passed
        arguments: Vec<String>,
        /// Also look for libraries below this folder; may be repeated
        #[arg(short = 'I', value_name = "DIR")]
        roots: Vec<PathBuf>,
        /// Stop after about this much work
        #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = budget)]
        limit: f64,
    },
    /// Write the script that tries each form of statement, and each unsure rule, on WinCC OA
    Conformance {
        /// A suite's or a project's folder [default: the project's]
        dir: Option<PathBuf>,
    },
    /// Read the log of that script or of tests from WinCC OA, and bring the confidence up to date
    Import {
        log: PathBuf,
        /// A suite's or a project's folder [default: the project's]
        dir: Option<PathBuf>,
        /// Have the tests that a wrong rule affects expect what the installation does
        #[arg(long)]
        refresh: bool,
    },
}

/// What is under test, and where its tests go.
#[derive(Args)]
pub struct Subject {
    /// Take the files and their flags from this compile_commands.json, or from the one in this folder
    #[arg(short = 'p', long, value_name = "FILE")]
    pub compile_commands: Option<PathBuf>,
    /// The suite's folder [default: tests/NAME for NAME.c, tests/vouchsafe for a project]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// What the tests are written in [default: what the suite has, or plain]
    #[arg(long, value_enum)]
    pub style: Option<Spelling>,
    /// The folder of unity.c, for --style unity [default: the nearest below the current folder]
    #[arg(long, value_name = "DIR")]
    pub unity: Option<PathBuf>,
    /// Assumptions, justifications and project [default: the nearest vouchsafe.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Flags that the files need to compile, such as -I and -D
    #[arg(last = true, value_name = "CFLAGS")]
    pub flags: Vec<String>,
}

#[derive(Args)]
pub struct Gen {
    /// C files, headers or CTRL files, as they are, or folders of them [default: the project of vouchsafe.toml]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub subject: Subject,
    /// Leave out the files and folders that match, from the project's root; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Search time for an average function [default: 2]
    #[arg(long, value_name = "SECONDS", value_parser = budget)]
    pub budget: Option<f64>,
    /// When to stub a function of the same file [default: needed]
    #[arg(long, value_enum)]
    pub isolate: Option<Isolation>,
    /// The form of MC/DC to aim for [default: unique-cause]
    #[arg(long, value_enum)]
    pub mcdc: Option<Mcdc>,
    /// What the tests aim at; each includes those before it [default: mutants, or coverage after `cover`]
    #[arg(long, value_enum)]
    pub goals: Option<Goals>,
    /// Build all state with calls of public functions: fill no struct, set no variable, call nothing static
    #[arg(long, conflicts_with = "isolate")]
    pub through_api: bool,
    /// Throw away the generated tests that nobody has edited or approved, and search again
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub jobs: Jobs,
    /// The same seed gives the same suite [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Prove nothing, and search until the budget is spent: a cross-check of another run's proofs
    #[arg(long)]
    pub search_only: bool,
    /// Also list and reproduce findings that need a broken contract or an invented state
    #[arg(long)]
    pub all_findings: bool,
    #[command(flatten)]
    pub gate: Gate,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Goals {
    Coverage,
    Boundaries,
    Mutants,
}

impl From<Goals> for Strength {
    fn from(goals: Goals) -> Self {
        match goals {
            Goals::Coverage => Self::Coverage,
            Goals::Boundaries => Self::Boundaries,
            Goals::Mutants => Self::Mutants,
        }
    }
}

#[derive(Args, Clone, Copy)]
pub struct Jobs {
    /// How many cores to use [default: all]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl Jobs {
    /// 0 for one on each core.
    pub fn count(self) -> usize {
        self.jobs.map_or(0, usize::from)
    }
}

#[derive(Args, Clone, Copy)]
pub struct Gate {
    /// Exit with status 3 if a smaller share of branch goals, or of condition goals, is closed, or any goal is undefined
    #[arg(long, value_name = "PERCENT")]
    pub fail_under: Option<Threshold>,
}

#[derive(Args)]
pub struct Mutate {
    /// A suite's or a project's folder [default: the project's]; or, with a command, the C files to mutate [default: all that it compiles]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// Only the lines that this unified diff changes; - for standard input
    #[arg(long, value_name = "FILE")]
    pub in_diff: Option<PathBuf>,
    /// Only about so many mutants, spread evenly over all
    #[arg(long, value_name = "N", conflicts_with_all = ["faults", "hygiene"], value_parser = clap::value_parser!(u32).range(1..))]
    pub sample: Option<u32>,
    /// Also find the tests that depend on order or leave state behind, and what each alone accounts for
    #[arg(long)]
    pub hygiene: bool,
    /// Instead of mutants, the faults that this TOML file names, alone and in all pairs
    #[arg(long, value_name = "FILE", conflicts_with_all = ["functions", "in_diff", "hygiene"])]
    pub faults: Option<PathBuf>,
    /// Only these faults, alone and all together; may be repeated
    #[arg(long = "combine", value_name = "NAME,...", requires = "faults")]
    pub combinations: Vec<String>,
    /// A shell command that builds the tests [default: the test command builds them]
    #[arg(long, value_name = "COMMAND", requires = "command")]
    pub build: Option<String>,
    /// A shell command that prints a test's name on each line. Each takes the place of {} in the test command
    #[arg(long, value_name = "COMMAND", requires = "build")]
    pub list: Option<String>,
    /// Let the commands use TCP
    #[arg(long, requires = "command")]
    pub allow_network: bool,
    /// Where a command's results go [default: vouchsafe-mutation]
    #[arg(long, value_name = "DIR", requires = "command")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Exit with status 3 if a smaller share of mutants, or of named faults, is caught, or any masking is real
    #[arg(long, value_name = "PERCENT")]
    pub fail_under: Option<Threshold>,
    /// The command that runs your own tests, and fails if one does
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Cover {
    /// What reports call these tests; a measurement replaces the one of the same name
    #[arg(long, default_value = "existing tests", value_parser = NonEmptyStringValueParser::new())]
    pub name: String,
    /// Count them as requirement-based, traced to this; may be repeated
    #[arg(long = "requirement", value_name = "ID", value_parser = identifier)]
    pub requirements: Vec<String>,
    /// Read this .profdata or .profraw, and run nothing; may be repeated
    #[arg(long = "profile", value_name = "FILE", requires = "objects", conflicts_with = "command")]
    pub profiles: Vec<PathBuf>,
    /// A program or library that the profile is of; may be repeated
    #[arg(long = "object", value_name = "FILE", requires = "profiles")]
    pub objects: Vec<PathBuf>,
    /// A command that builds the tests from scratch and runs them
    #[arg(last = true, required_unless_present = "profiles")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Check {
    /// A suite's or a project's folder [default: the project's]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub jobs: Jobs,
}

#[derive(Args)]
pub struct Update {
    /// A suite's or a project's folder [default: the project's]
    pub dir: Option<PathBuf>,
    /// Accept only this test's change; may be repeated [default: all]
    #[arg(long = "test", value_name = "NAME")]
    pub tests: Vec<String>,
    /// Ask about each change
    #[arg(long, short, conflicts_with = "tests")]
    pub interactive: bool,
    /// Accept no change: only add tests, and count again
    #[arg(long, conflicts_with_all = ["tests", "interactive"])]
    pub accept_none: bool,
    /// Also rewrite the comments whose line numbers are out of date
    #[arg(long)]
    pub comments: bool,
    #[command(flatten)]
    pub jobs: Jobs,
    #[command(flatten)]
    pub gate: Gate,
}

#[derive(Args)]
pub struct Approve {
    /// A suite's or a project's folder
    pub dir: PathBuf,
    #[arg(value_name = "TEST", required = true)]
    pub tests: Vec<String>,
    /// The requirement that they verify; may be repeated
    #[arg(long = "requirement", value_name = "ID", required_unless_present = "withdraw", value_parser = identifier)]
    pub requirements: Vec<String>,
    /// Who has reviewed them
    #[arg(long, value_name = "NAME", required_unless_present = "withdraw", value_parser = identifier)]
    pub by: Option<String>,
    /// Take their approvals back
    #[arg(long, conflicts_with_all = ["requirements", "by"])]
    pub withdraw: bool,
}

#[derive(Args)]
pub struct Scaffold {
    /// The C file, as it is
    pub file: PathBuf,
    /// Give a table of inputs and expected values, and no C
    #[arg(long)]
    pub csv: bool,
    #[command(flatten)]
    pub subject: Subject,
}

#[derive(Args)]
pub struct Report {
    /// Folders of suites or of a project [default: the project's]
    #[arg(value_name = "DIR")]
    pub suites: Vec<PathBuf>,
    /// The report's folder [default: DIR/report for one folder, vouchsafe-report for several]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What to write, separated by commas [default: all]
    #[arg(long = "format", value_name = "FORMAT", value_delimiter = ',', value_parser = format())]
    pub formats: Vec<Format>,
    #[command(flatten)]
    pub gate: Gate,
}

#[derive(Args)]
pub struct Explain {
    /// A line of a C file
    #[arg(value_name = "FILE:LINE", value_parser = place)]
    pub place: (PathBuf, u32),
    /// The file's suite [default: tests/NAME, or else the one below the current folder]
    #[arg(long, value_name = "DIR")]
    pub suite: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Isolation {
    /// Always run the real one
    Never,
    /// Only for goals that the search with the real one did not meet
    Needed,
    /// Wherever a stub can give a result that the real one gives
    Always,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Mcdc {
    /// A pair differs in one evaluated condition
    UniqueCause,
    /// Other conditions may differ where they have no effect
    Masking,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Spelling {
    /// The suite's own macros, which need nothing else
    Plain,
    /// Functions and assertions of the Unity framework
    Unity,
}

impl From<Isolation> for Isolate {
    fn from(isolation: Isolation) -> Self {
        match isolation {
            Isolation::Never => Self::Never,
            Isolation::Needed => Self::Needed,
            Isolation::Always => Self::Always,
        }
    }
}

impl From<Mcdc> for Criterion {
    fn from(mcdc: Mcdc) -> Self {
        match mcdc {
            Mcdc::UniqueCause => Self::UniqueCause,
            Mcdc::Masking => Self::Masking,
        }
    }
}

impl From<Spelling> for StyleName {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Plain => Self::Plain,
            Spelling::Unity => Self::Unity,
        }
    }
}

fn budget(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= LARGEST_BUDGET);
    seconds.ok_or_else(|| format!("expected a number of seconds above 0 and at most {LARGEST_BUDGET}"))
}

fn identifier(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is empty")
}

fn format() -> impl TypedValueParser<Value = Format> {
    let named = |name: String| Format::ALL.into_iter().find(|format| format.name() == name).ok_or("no such format");
    PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(named)
}

fn place(text: &str) -> Result<(PathBuf, u32), &'static str> {
    let place = text.rsplit_once(':').and_then(|(file, line)| Some((PathBuf::from(file), line.parse().ok()?)));
    place
        .filter(|(file, line)| file.file_name().is_some() && *line > 0)
        .ok_or("expected a file and a line, such as heater.c:27")
}
