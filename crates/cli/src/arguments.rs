//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use vouchsafe_engine::{Isolate, Options};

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
    /// Also list and reproduce findings that need a broken contract or an invented state
    #[arg(long)]
    all_findings: bool,
    /// Flags that the file needs to compile, such as -I and -D
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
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
            all_findings: self.all_findings,
        }
    }
}
