//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use vouchsafe_engine::{Isolate, Options};
use vouchsafe_report::{Format, Threshold};

const LARGEST_BUDGET: f64 = 86_400.0;

/// Generates MC/DC unit tests for C.
#[derive(Parser)]
#[command(name = "vouchsafe", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a unit suite for a C file, and confirm it natively
    Gen(Gen),
    /// Write the evidence of one or more suites as HTML and as files for CI
    Report(Report),
    /// Tell how the goals of one line are tested, proved or justified, or why they are open
    Explain(Explain),
    /// Find a suite's same-file stubs again after the source was edited (its Makefile calls this)
    Refresh {
        /// The suite's folder
        dir: PathBuf,
    },
}

#[derive(Args)]
pub struct Gen {
    /// The C file, as it is
    file: PathBuf,
    /// The suite's folder [default: tests/NAME, for NAME.c]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Search time for an average function
    #[arg(long, value_name = "SECONDS", default_value_t = 2.0, value_parser = budget)]
    budget: f64,
    /// Write tests only for this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// When to stub a function of the same file
    #[arg(long, value_enum, default_value_t = Isolation::Needed)]
    isolate: Isolation,
    /// The form of MC/DC to aim for
    #[arg(long, value_enum, default_value_t = Mcdc::UniqueCause)]
    mcdc: Mcdc,
    /// Assumptions and justifications [default: the nearest vouchsafe.toml at or above the file]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Threads to search with [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The same seed gives the same suite
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Prove nothing, and search until the budget is spent: a cross-check of another run's proofs
    #[arg(long)]
    search_only: bool,
    /// Also list and reproduce findings that need a broken contract or an invented state
    #[arg(long)]
    all_findings: bool,
    #[command(flatten)]
    pub gate: Gate,
    /// Flags that the file needs to compile, such as -I and -D
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Gate {
    /// Exit with status 3 if a smaller share of branch goals, or of condition goals, is closed, or any goal is undefined
    #[arg(long, value_name = "PERCENT")]
    pub fail_under: Option<Threshold>,
}

#[derive(Args)]
pub struct Report {
    /// Suites' folders; several make one project
    #[arg(value_name = "DIR", required = true)]
    pub suites: Vec<PathBuf>,
    /// The report's folder [default: DIR/report for one suite, vouchsafe-report for several]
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
enum Isolation {
    /// Always run the real one
    Never,
    /// Only for goals that the search with the real one did not meet
    Needed,
    /// Wherever a stub can give a result that the real one gives
    Always,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mcdc {
    /// A pair differs in one evaluated condition
    UniqueCause,
    /// Other conditions may differ where they have no effect
    Masking,
}

fn budget(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= LARGEST_BUDGET);
    seconds.ok_or_else(|| format!("expected a number of seconds above 0 and at most {LARGEST_BUDGET}"))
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

impl Gen {
    pub fn into_options(self) -> Options {
        Options {
            out: self.out.unwrap_or_else(|| PathBuf::from("tests").join(self.file.file_stem().unwrap_or_default())),
            source: self.file,
            flags: self.flags,
            budget: self.budget,
            seed: self.seed,
            jobs: self.jobs.map_or(0, usize::from),
            functions: self.functions,
            isolate: match self.isolate {
                Isolation::Never => Isolate::Never,
                Isolation::Needed => Isolate::Needed,
                Isolation::Always => Isolate::Always,
            },
            criterion: match self.mcdc {
                Mcdc::UniqueCause => vouchsafe_evidence::Criterion::UniqueCause,
                Mcdc::Masking => vouchsafe_evidence::Criterion::Masking,
            },
            config: self.config,
            search_only: self.search_only,
            all_findings: self.all_findings,
        }
    }
}
