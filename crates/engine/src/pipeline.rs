//! `gen`, from the source to the stored suite.

use std::collections::BTreeSet;

use vouchsafe_c_suite::{Confirmation, Draft, Written};
use vouchsafe_c_write::Writer;
use vouchsafe_evidence::{Coverage, Disagreement, FORMAT, FunctionSummary, Goal, LlvmCov, Results, TestRecord};
use vouchsafe_exec::Image;
use vouchsafe_ir::{FunctionId, Origin, Program};

use crate::candidates::{Candidate, candidates, without_phantoms};
use crate::confirmation::{is_about_call_order, objection};
use crate::findings::Findings;
use crate::verdicts::{Obstacles, verdicts};
use crate::{Options, Progress, Stage, goals, labels, schedule, select};

/// The interpreter recurses as the code under test does.
const STACK_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] vouchsafe_c_front::Error),
    #[error(transparent)]
    Suite(#[from] vouchsafe_c_suite::Error),
    #[error("{file} defines no function named `{name}`")]
    NoSuchFunction { file: String, name: String },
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
        let loaded = vouchsafe_c_front::load(&options.source, &options.flags)?;
        let (image, twin) = (Image::new(&loaded.program), loaded.shifted.as_ref().map(Image::new));
        let file = options.source.file_name().unwrap_or_default().to_string_lossy();
        let functions = subjects(&loaded.program, options)?;
        Pipeline { options, progress, program: &loaded.program, file: &file, functions }.run(&image, twin.as_ref())
    })
}

fn subjects(program: &Program, options: &Options) -> Result<BTreeSet<FunctionId>, Error> {
    let defined =
        || program.functions.iter().filter(|(_, function)| function.origin == Origin::File && function.body.is_some());
    if options.functions.is_empty() {
        return Ok(defined().map(|(id, _)| id).collect());
    }
    let named = |name: &String| {
        let missing = || Error::NoSuchFunction { file: options.source.display().to_string(), name: name.clone() };
        defined().find(|(_, function)| function.name == *name).map(|(id, _)| id).ok_or_else(missing)
    };
    options.functions.iter().map(named).collect()
}

struct Pipeline<'a> {
    options: &'a Options,
    progress: &'a dyn Progress,
    program: &'a Program,
    file: &'a str,
    functions: BTreeSet<FunctionId>,
}

impl<'a> Pipeline<'a> {
    fn run(&self, image: &'a Image<'a>, twin: Option<&'a Image<'a>>) -> Result<Generated, Error> {
        let Self { options, progress, program, file, .. } = *self;
        let mut jobs = schedule::search(image, &Vec::from_iter(self.functions.iter().copied()), options, progress);
        progress.start(Stage::Minimising, jobs.len());
        let inputs = select::select(&mut jobs, program, progress);
        let writer = Writer::new(program);
        let mut proposed = Vec::new();
        for (job, inputs) in jobs.iter_mut().zip(&inputs) {
            proposed.extend(candidates(&writer, &mut job.explorer.subject.machine, twin, inputs));
            job.explorer.rest();
        }
        let mut proposed = labels::name(program, &self.judge(&proposed), proposed);
        let findings = Findings::gather(program, file, &mut jobs, &writer, options.all_findings);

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
        let disagreements = proposed.iter().zip(objections).filter_map(disagreement).collect();
        let confirmed: Vec<Candidate> =
            proposed.into_iter().zip(kept).filter_map(|(candidate, kept)| kept.then_some(candidate)).collect();

        let obstacles = Obstacles::new(image, &jobs);
        let goals = verdicts(file, &self.judge(&confirmed), &confirmed, &obstacles);
        let vouchsafe_c_suite::LlvmCov { branches, branches_covered, conditions, conditions_covered } = llvm_cov;
        let mut results = Results {
            format: FORMAT,
            tool: concat!("vouchsafe ", env!("CARGO_PKG_VERSION")).to_owned(),
            seed: options.seed,
            budget: options.budget,
            coverage: Coverage::of(&goals),
            llvm_cov: LlvmCov { branches, branches_covered, conditions, conditions_covered },
            functions: self.summaries(&goals, &confirmed),
            findings: findings.confirmed(&confirmation.findings),
            disagreements,
            unmodelled: obstacles.unmodelled(file),
            tests: confirmed.iter().map(|candidate| self.record(candidate)).collect(),
            goals,
        };
        let written = vouchsafe_c_suite::write(&self.draft(&confirmed, &writer, &findings), &options.out, |renamed| {
            results.rename_tests(|name| renamed.get(name));
            results.to_json()
        })?;
        Ok(Generated { results, written, gcc_skipped: confirmation.gcc_skipped })
    }

    fn judge(&self, candidates: &[Candidate]) -> Vec<goals::SourceGoal<'a>> {
        goals::judge(self.program, &self.functions, candidates)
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
            tests: labels::tests(self.program, self.file, &self.judge(candidates), candidates),
            findings: findings.reproducers.clone(),
        }
    }

    fn record(&self, candidate: &Candidate) -> TestRecord {
        let name_of = |&function: &FunctionId| self.program.functions[function].name.clone();
        let stubs = candidate.script.isolated.iter().map(name_of).collect();
        TestRecord {
            name: candidate.name.clone(),
            function: name_of(&candidate.function),
            basis: candidate.basis,
            stubs,
        }
    }

    /// Both lists are in the order of their functions.
    fn summaries(&self, mut goals: &[Goal], mut tests: &[Candidate]) -> Vec<FunctionSummary> {
        let summary = |&id: &FunctionId| {
            let function = &self.program.functions[id];
            let own_goals = goals.split_off(..goals.iter().take_while(|goal| goal.function == function.name).count());
            let own_tests = tests.split_off(..tests.iter().take_while(|test| test.function == id).count());
            FunctionSummary {
                name: function.name.clone(),
                file: self.file.to_owned(),
                line: function.line,
                tests: own_tests.map_or(0, |tests| tests.len() as u64),
                coverage: Coverage::of(own_goals.unwrap_or_default()),
            }
        };
        self.functions.iter().map(summary).collect()
    }
}
