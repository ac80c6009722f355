//! `model`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Subcommand;
use vouchsafe_model_suite::Options;
use vouchsafe_mutate::{Faults, Request};
use vouchsafe_report::{MODEL_PAGE, model_page};

use crate::arguments::Jobs;
use crate::progress::Bar;
use crate::summary::{ModelCheck, ModelSummary, MutationSummary, quoted};
use crate::{BELOW_THRESHOLD, TESTS_FAIL, print};

#[derive(Subcommand)]
pub enum Model {
    /// Draft a model from a header
    Init {
        header: PathBuf,
        /// The model's file, which must not exist [default: NAME.model for NAME.h]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Flags that the header needs, such as -I and -D
        #[arg(last = true, value_name = "CFLAGS")]
        flags: Vec<String>,
    },
    /// Plan a model's tests without any code, and find the outcomes that can never occur
    Check {
        model: PathBuf,
        /// Also list each objective with its status
        #[arg(long)]
        objectives: bool,
        #[command(flatten)]
        jobs: Jobs,
        /// Flags that its headers need, such as -I and -D
        #[arg(last = true, value_name = "CFLAGS")]
        flags: Vec<String>,
    },
    /// Write the suite that follows from a model, run it, and add tests for the code that it leaves uncovered
    Gen {
        model: PathBuf,
        /// The C files under test
        #[arg(required = true, value_name = "SOURCE")]
        sources: Vec<PathBuf>,
        /// The suite's folder [default: tests/NAME for NAME.model]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// The most that feedback may take, in about seconds of one core; 0 for none
        #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = clap::value_parser!(u32).range(..=86400))]
        budget: u32,
        /// How many random walks of 200 calls the suite gets
        #[arg(long, value_name = "N", default_value = "8", value_parser = clap::value_parser!(u16).range(..=1000))]
        walks: u16,
        /// Another seed gives other walks and other feedback
        #[arg(long, value_name = "N", default_value = "0")]
        seed: u64,
        #[command(flatten)]
        jobs: Jobs,
        /// Flags that the files need to compile and link, such as -I, -D and -l
        #[arg(last = true, value_name = "CFLAGS")]
        flags: Vec<String>,
    },
}

fn stem(path: &Path) -> &Path {
    Path::new(path.file_stem().unwrap_or_default())
}

fn init(header: &Path, out: &Path, flags: &[String]) -> anyhow::Result<()> {
    let folder = out.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let text = vouchsafe_model_suite::draft(header, flags, folder)?;
    let write = || {
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist_noclobber(out).map_err(|it| it.error)
    };
    write().map_err(|cause| anyhow::anyhow!("{}: {cause}", out.display()))?;
    print(format!(
        "Wrote {}. Correct its guesses, and then run: vouchsafe model check {}\n",
        out.display(),
        quoted(out)
    ));
    Ok(())
}

fn generate(options: &Options) -> anyhow::Result<ExitCode> {
    if let Some(flag) = options.flags.iter().find(|it| it.starts_with("-fsanitize")) {
        crate::complain(&format!("{flag} is left out here; give it to `make check` in CFLAGS"));
    }
    let (bar, out) = (Bar::saying("Reading"), &options.out);
    let evidence = vouchsafe_model_suite::generate(options, (MODEL_PAGE, model_page), &|message| bar.say(message))?;
    drop(bar);
    print(ModelSummary { out, evidence: &evidence });
    if !evidence.mutants.is_empty() {
        let _bar = Bar::saying("Running the model's mutants");
        let patches = Vec::from_iter(evidence.mutants.iter().map(|(name, patch)| (name.clone(), out.join(patch))));
        let request = Request { faults: Some(Faults::of_patches(&options.model, &patches)?), ..Request::default() };
        let measured = vouchsafe_model_suite::mutate(out, &request)
            .with_context(|| "the suite is written, but its mutants cannot be run")
            .map_err(|it| anyhow::anyhow!("{it:#}"))?;
        print(MutationSummary { out, measured: &[(out.clone(), measured)] });
    }
    Ok(if evidence.failures().next().is_some() { ExitCode::from(TESTS_FAIL) } else { ExitCode::SUCCESS })
}

pub fn model(command: Model) -> anyhow::Result<ExitCode> {
    match command {
        Model::Init { header, out, flags } => {
            init(&header, &out.unwrap_or_else(|| stem(&header).with_added_extension("model")), &flags)
                .map(|()| ExitCode::SUCCESS)
        }
        Model::Check { model, objectives: lists_all, jobs, flags } => {
            let (objectives, ordering) =
                vouchsafe_engine::threads(jobs.count())?.install(|| vouchsafe_model_suite::check(&model, &flags))?;
            let check = ModelCheck { model: &model, objectives: &objectives, ordering: &ordering, lists_all };
            print(&check);
            Ok(if check.has_impossible_outcome() { ExitCode::from(BELOW_THRESHOLD) } else { ExitCode::SUCCESS })
        }
        Model::Gen { model, sources, out, budget, walks, seed, jobs, flags } => {
            let out = out.unwrap_or_else(|| Path::new("tests").join(stem(&model)));
            let options = Options { model, sources, flags, out, budget: budget.into(), seed, walks: walks.into() };
            vouchsafe_engine::threads(jobs.count())?.install(|| generate(&options))
        }
    }
}
