//! Sorts the faults that the search met into likely defects and the rest, and writes their reproducers.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_c_suite::{Reproduction, Style, Test};
use vouchsafe_c_write::{Aim, Writer, comment_text};
use vouchsafe_evidence::{Finding, Goal, GoalKind, Verdict};
use vouchsafe_exec::{Fault, FunctionSubject, Stop, Suspect};
use vouchsafe_ir::{FunctionId, Program};
use vouchsafe_search::{Patience, Subject, Trace, shrink};

use crate::Settings;
use crate::jobs::Job;
use crate::labels::unique;
use crate::memo::SavedInput;

const SHRINK_WORK: u64 = 200_000;

pub(crate) struct Findings {
    /// Each with its fault, in order of line.
    list: Vec<(Finding, Fault)>,
    /// One for each finding that names a reproducer.
    pub reproducers: Vec<Test>,
    /// For each finding, the function to call and its input.
    pub inputs: Vec<(FunctionId, SavedInput)>,
}

/// Shrinks a suspect's input, and says whether it is a likely defect.
fn examine(subject: &mut FunctionSubject, suspect: &mut Suspect) -> bool {
    suspect.input = shrink(subject, &suspect.input, SHRINK_WORK, |subject, trace| {
        let machine = &subject.machine;
        let is_same = machine.stop == Some(Stop::Fault(suspect.fault)) && machine.place() == suspect.place;
        is_same && (!suspect.is_plainly_caused || machine.is_plainly_caused(trace))
    });
    let mut trace = Trace::default();
    subject.run(&suspect.input, Patience::Long, &mut trace);
    suspect.is_plainly_caused && subject.machine.is_plainly_set_up(&trace)
}

/// A finding for each line with a goal that only undefined behaviour can meet.
fn late_checks(goals: &[Goal]) -> impl Iterator<Item = Finding> {
    let mut by_line = BTreeMap::new();
    for goal in goals {
        let (message, folded) = match &goal.verdict {
            Verdict::Undefined { reason, .. } => (reason, false),
            Verdict::Justified { undefined: Some(reason), .. } => (reason, true),
            _ => continue,
        };
        let rank = (folded, goal.kind != GoalKind::Branch);
        if by_line.get(&goal.line).is_none_or(|&(best, _, _)| rank < best) {
            by_line.insert(goal.line, (rank, goal, message));
        }
    }
    by_line.into_values().map(|((folded, _), goal, message)| Finding {
        file: goal.file.clone(),
        line: goal.line,
        function: goal.function.clone(),
        entry: goal.function.clone(),
        kind: "undefined_goal".to_owned(),
        message: message.clone(),
        folded,
        confirmed: false,
        reproducer: None,
        native_report: None,
        goal: Some(goal.id.clone()),
    })
}

impl Findings {
    pub fn gather<'p>(
        program: &Program,
        file: &str,
        jobs: &mut [Job<'p>],
        writer: &Writer<'p>,
        settings: Settings,
    ) -> Self {
        let (all, is_allowed) = (settings.all_findings, |job: &Job| job.is_public || !settings.through_api);
        let examined =
            jobs.par_iter_mut().enumerate().filter(|(_, job)| is_allowed(job)).flat_map_iter(|(index, job)| {
                let (subject, is_public) = (&mut job.explorer.subject, job.is_public);
                let examined = std::mem::take(&mut subject.suspects).into_values().map(|mut suspect| {
                    let is_own = suspect.place.function == subject.function();
                    let is_likely = (suspect.is_plainly_caused || (all && is_own)) && examine(subject, &mut suspect);
                    ((!is_likely, !(is_public && is_likely), !is_own, suspect.input.settings().len(), index), suspect)
                });
                examined.collect::<Vec<_>>()
            });
        let mut best = BTreeMap::new();
        let mut examined: Vec<_> = examined.collect();
        examined.sort_by_key(|(rank, _)| *rank);
        for ((folded, _, _, _, job), suspect) in examined {
            best.entry((suspect.place, suspect.fault.describe().0)).or_insert((folded, job, suspect));
        }
        let (mut findings, mut names) =
            (Self { list: Vec::new(), reproducers: Vec::new(), inputs: Vec::new() }, BTreeSet::new());
        for (folded, job, Suspect { place, fault, input, .. }) in best.into_values() {
            let machine = &mut jobs[job].explorer.subject.machine;
            let ((kind, message), entry) = (fault.describe(), &program.functions[machine.inputs.function].name);
            machine.run_recorded(&input);
            findings.inputs.push((machine.inputs.function, SavedInput::of(machine)));
            let script = (all || !folded).then(|| writer.script(machine, Aim::Reproducer)).flatten();
            // Until it has run, this only says that it would be confirmed.
            let confirmed = !folded && script.as_ref().is_some_and(|script| !script.constructs_state);
            let reproducer = script.map(|script| {
                let name = unique(&mut names, &format!("{entry}_finding_{kind}"));
                let comment = format!("{}:{}  {message}", comment_text(file), place.line);
                findings
                    .reproducers
                    .push(Test { text: script.text(&name, &[comment], &Style::Plain), name: name.clone() });
                name
            });
            let function = program.functions[place.function].name.clone();
            let (file, entry, kind, message) = (file.to_owned(), entry.clone(), kind.to_owned(), message.to_owned());
            let folded = folded || reproducer.is_none();
            findings.list.push((
                Finding {
                    file,
                    line: place.line,
                    function,
                    entry,
                    kind,
                    message,
                    folded,
                    confirmed,
                    reproducer,
                    native_report: None,
                    goal: None,
                },
                fault,
            ));
        }
        findings
    }

    /// The findings, once their reproducers have run. One that the sanitizers should have seen and did not is folded.
    pub fn confirmed(&self, reproductions: &[Reproduction], goals: &[Goal]) -> Vec<Finding> {
        let mut reproductions = reproductions.iter();
        let confirm = |(finding, fault): &(Finding, Fault)| match finding
            .reproducer
            .as_ref()
            .and_then(|_| reproductions.next())
        {
            Some(Reproduction::Reproduced { report }) => {
                Finding { native_report: Some(report.clone()), ..finding.clone() }
            }
            _ => Finding {
                folded: finding.folded || *fault != Fault::Uninitialised,
                confirmed: false,
                ..finding.clone()
            },
        };
        let mut findings: Vec<Finding> = self.list.iter().map(confirm).chain(late_checks(goals)).collect();
        findings.sort_by_key(|finding| finding.line);
        findings
    }

    /// Each assumption that any run broke, with its finding.
    pub fn breaches(&self) -> impl Iterator<Item = (usize, &Finding)> {
        self.list.iter().filter_map(|(finding, fault)| {
            if let Fault::Assumption(number) = *fault { Some((number.into(), finding)) } else { None }
        })
    }

    /// Each assumption that plain inputs make the file's own code break, with the finding and its reproducer.
    pub fn broken_assumptions(&self) -> impl Iterator<Item = (usize, &Finding, &Test)> {
        self.breaches().filter(|(_, finding)| !finding.folded).filter_map(|(number, finding)| {
            Some((
                number,
                finding,
                self.reproducers.iter().find(|test| Some(&test.name) == finding.reproducer.as_ref())?,
            ))
        })
    }
}
