//! `gen`, from the source to the stored suite.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};
use vouchsafe_c_suite::{Confirmation, Draft, Evidence, Written};
use vouchsafe_c_write::Writer;
use vouchsafe_evidence::{ConfigFile, Disagreement, FORMAT, Results, Source};
use vouchsafe_exec::Image;
use vouchsafe_intent::Intent;
use vouchsafe_ir::{FunctionId, Program};

use crate::candidates::{Candidate, candidates, without_phantoms};
use crate::confirmation::{is_about_call_order, objection};
use crate::evidence::{self, Execution, Lists};
use crate::findings::Findings;
use crate::proofs::Proving;
use crate::verdicts::{Knowledge, Verdicts};
use crate::{Options, Progress, Stage, assumptions, goals, labels, schedule, select};

/// The interpreter recurses as the code under test does.
const STACK_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] vouchsafe_intent::Error),
    #[error("{}", .0.join("\n"))]
    Assumptions(Vec<String>),
    #[error(transparent)]
    Suite(#[from] vouchsafe_c_suite::Error),
    #[error("{file} defines no function named `{name}`")]
    NoSuchFunction { file: String, name: String },
    #[error("cannot read {0}: {1}")]
    Unreadable(std::path::PathBuf, std::io::Error),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

pub struct Generated {
    pub results: Results,
    pub written: Written,
    /// Why the tests were confirmed under clang alone, if they were.
    pub gcc_skipped: Option<String>,
}

pub fn generate(options: &Options, progress: &dyn Progress) -> Result<Generated, Error> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.jobs).stack_size(STACK_BYTES).build()?;
    threads.install(|| {
        progress.start(Stage::Reading, 1);
        let (loaded, intent) = vouchsafe_intent::load(&options.source, &options.flags, options.config.as_deref())?;
        let (image, twin) = {
            let image = |program| image(program, &intent, options);
            (image(&loaded.program), loaded.shifted.as_ref().map(image))
        };
        let file = options.source.file_name().unwrap_or_default().to_string_lossy();
        let digest = digest_of(&options.source)?;
        let config = intent.config.as_deref().map(|config| config_file(config, &options.source)).transpose()?;
        let functions = subjects(&loaded.program, options)?;
        Pipeline {
            options,
            progress,
            program: &loaded.program,
            intent: &intent,
            file: &file,
            digest,
            config,
            functions,
        }
        .run(&image, twin.as_ref())
    })
}

fn image<'p>(program: &'p Program, intent: &Intent, options: &Options) -> Image<'p> {
    let mut image = Image::new(program);
    (image.criterion, image.contracts) = (options.criterion, assumptions::contracts(intent));
    image
}

fn subjects(program: &Program, options: &Options) -> Result<BTreeSet<FunctionId>, Error> {
    if options.functions.is_empty() {
        return Ok(program.own_functions().map(|(id, _)| id).collect());
    }
    let named = |name: &String| {
        let missing = || Error::NoSuchFunction { file: options.source.display().to_string(), name: name.clone() };
        program.own_functions().find(|(_, function)| function.name == *name).map(|(id, _)| id).ok_or_else(missing)
    };
    options.functions.iter().map(named).collect()
}

struct Pipeline<'a> {
    options: &'a Options,
    progress: &'a dyn Progress,
    program: &'a Program,
    intent: &'a Intent,
    file: &'a str,
    /// Of the source.
    digest: String,
    config: Option<ConfigFile>,
    functions: BTreeSet<FunctionId>,
}

impl<'a> Pipeline<'a> {
    fn run(&self, image: &'a Image<'a>, twin: Option<&'a Image<'a>>) -> Result<Generated, Error> {
        let Self { options, progress, program, file, .. } = *self;
        let proving = Proving { program, assumptions: &self.intent.assumptions, criterion: options.criterion };
        assumptions::refuse_contradictions(&proving)?;
        let mut jobs =
            schedule::search(image, &proving, &Vec::from_iter(self.functions.iter().copied()), options, progress);
        progress.start(Stage::Minimising, jobs.len());
        let inputs = select::select(&mut jobs, program, options.criterion, progress);
        let writer = Writer::new(program);
        let mut proposed = Vec::new();
        for (job, inputs) in jobs.iter_mut().zip(&inputs) {
            proposed.extend(candidates(&writer, &mut job.explorer.subject.machine, twin, inputs));
            job.explorer.rest();
        }
        let mut proposed = labels::name(program, &self.judge(&proposed).goals, proposed);
        let findings = Findings::gather(program, file, &mut jobs, &writer, options.all_findings);
        assumptions::refuse_disproved(self.intent, &findings)?;

        progress.start(Stage::Confirming, 1);
        let confirmation = self.confirm(&mut proposed, &writer, &findings)?;
        let objections: Vec<_> =
            proposed.iter().zip(&confirmation.tests).map(|(it, outcome)| objection(program, it, outcome)).collect();
        let kept = without_phantoms(program, &proposed, objections.iter().map(Option::is_none).collect());
        let llvm_cov = confirmation.llvm_cov(&kept)?;
        let disagreement = |(candidate, objection): (&Candidate, Option<String>)| {
            let (function, test) =
                (program.functions[candidate.function].name.clone(), candidate.script.text(&candidate.name, &[]));
            Some(Disagreement { function, message: objection?, test })
        };
        let mut disagreements: Vec<_> = proposed.iter().zip(objections).filter_map(disagreement).collect();
        let confirmed: Vec<Candidate> =
            proposed.into_iter().zip(kept).filter_map(|(candidate, kept)| kept.then_some(candidate)).collect();

        let (knowledge, judgement) = (Knowledge::new(program, &jobs), self.judge(&confirmed));
        let Verdicts { mut goals, proofs, refutations } = knowledge.verdicts(file, &judgement.goals, &confirmed);
        disagreements.extend(refutations);
        assumptions::note_breaches(self.intent, program, &findings, &mut goals);
        self.intent.justify(&mut goals)?;
        let (decisions, execution) =
            (evidence::decisions(program, &judgement, &goals, &confirmed), Execution::of(&confirmed));
        let [statements, calls] = execution.sites(program, &self.functions);
        let tests: Vec<_> = confirmed.iter().map(|candidate| evidence::test_record(program, candidate)).collect();
        let lists =
            Lists { goals: &goals, decisions: &decisions, statements: &statements, calls: &calls, tests: &tests };
        let functions = lists.summaries(program, &self.functions, file, &execution);

        let mut results = Results {
            format: FORMAT,
            tool: concat!("vouchsafe ", env!("CARGO_PKG_VERSION")).to_owned(),
            source: Source {
                sha256: self.digest.clone(),
                path: String::new(),
                flags: Vec::new(),
                test_file: String::new(),
                config: self.config.clone(),
            },
            seed: options.seed,
            budget: options.budget,
            criterion: options.criterion,
            coverage: lists.coverage(functions.iter().map(|function| function.runs > 0).collect()),
            llvm_cov,
            functions,
            assumptions: assumptions::records(program, self.intent),
            findings: findings.confirmed(&confirmation.findings, &goals),
            disagreements,
            unmodelled: knowledge.unmodelled(file),
            tests,
            goals,
            decisions,
            statements,
            calls,
        };
        let written =
            vouchsafe_c_suite::write(&self.draft(&confirmed, &writer, &findings), &options.out, |renamed, layout| {
                results.rename_tests(|name| renamed.get(name));
                let source = &mut results.source;
                (source.path, source.flags, source.test_file) =
                    (layout.source.clone(), layout.flags.clone(), layout.tests());
                Evidence { results: results.to_json(), proofs }
            })?;
        Ok(Generated { results, written, gcc_skipped: confirmation.gcc_skipped })
    }

    fn judge(&self, candidates: &[Candidate]) -> goals::Judgement<'a> {
        goals::judge(self.program, &self.functions, self.options.criterion, candidates)
    }

    fn confirm(
        &self,
        candidates: &mut [Candidate],
        writer: &Writer,
        findings: &Findings,
    ) -> Result<Confirmation, Error> {
        let first = vouchsafe_c_suite::confirm(&self.draft(candidates, writer, findings))?;
        if !first.tests.iter().any(is_about_call_order) {
            return Ok(first);
        }
        let disputed = candidates.iter_mut().zip(&first.tests).filter(|(_, outcome)| is_about_call_order(outcome));
        disputed.for_each(|(candidate, _)| candidate.script.ignore_call_order());
        Ok(vouchsafe_c_suite::confirm(&self.draft(candidates, writer, findings))?)
    }

    fn draft(&self, candidates: &[Candidate], writer: &Writer, findings: &Findings) -> Draft<'a> {
        let isolated: BTreeSet<FunctionId> =
            candidates.iter().flat_map(|candidate| &candidate.script.isolated).copied().collect();
        Draft {
            source: &self.options.source,
            flags: &self.options.flags,
            program: self.program,
            callbacks: writer.callbacks(),
            isolated: isolated.into_iter().collect(),
            tests: labels::tests(self.program, self.file, &self.judge(candidates).goals, candidates),
            findings: findings.reproducers.clone(),
        }
    }
}

fn digest_of(path: &Path) -> Result<String, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::Unreadable(path.to_owned(), cause))?;
    Ok(format!("{:x}", Sha256::digest(bytes)))
}

fn config_file(config: &Path, source: &Path) -> Result<ConfigFile, Error> {
    let real = |path: &Path| path.canonicalize().map_err(|cause| Error::Unreadable(path.to_owned(), cause));
    let (config, folder) = (real(config)?, real(source)?.with_file_name(""));
    let path = pathdiff::diff_paths(&config, folder).expect("both are absolute");
    Ok(ConfigFile { path: path.to_string_lossy().into_owned(), sha256: digest_of(&config)? })
}
