//! What `model check` and `model gen` say.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use vouchsafe_evidence::{
    BranchClass, ModelEvidence, ModelObjective, ModelOrdering, ObjectiveStatus, TestOrigin, TestVerdict,
};
use vouchsafe_report::{MODEL_PAGE, counted, objective_counts, objective_status};

use super::{quoted, share};

/// Of failing tests, and of the calls of one.
const MOST_SHOWN: usize = 8;

pub struct ModelCheck<'a> {
    pub model: &'a Path,
    pub objectives: &'a [ModelObjective],
    pub ordering: &'a ModelOrdering,
    pub lists_all: bool,
}

pub struct ModelSummary<'a> {
    pub out: &'a Path,
    pub evidence: &'a ModelEvidence,
}

fn is_missed_outcome(objective: &&ModelObjective) -> bool {
    objective.outcome.is_some()
        && matches!(objective.status, ObjectiveStatus::Contradictory | ObjectiveStatus::Unreached)
}

/// How many there are, and the outcomes that have no test.
fn objectives(f: &mut Formatter, model: &Path, all: &[ModelObjective]) -> fmt::Result {
    writeln!(f, "{}: {}", counted(all.len(), "objective"), objective_counts(all))?;
    for objective in all.iter().filter(is_missed_outcome) {
        let why = if objective.status == ObjectiveStatus::Contradictory {
            "can never occur"
        } else {
            "is not reached by planning"
        };
        writeln!(
            f,
            "{}:{}: in {}, this {why}: {}",
            model.display(),
            objective.line,
            objective.operation,
            objective.words
        )?;
    }
    Ok(())
}

impl ModelCheck<'_> {
    pub fn has_impossible_outcome(&self) -> bool {
        self.objectives.iter().filter(is_missed_outcome).any(|it| it.status == ObjectiveStatus::Contradictory)
    }
}

impl Display for ModelCheck<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for objective in self.objectives.iter().filter(|_| self.lists_all) {
            writeln!(f, "{:13} {}: {}", objective_status(&objective.status), objective.name, objective.words)?;
        }
        objectives(f, self.model, self.objectives)?;
        let group =
            |names: &Vec<String>| if names.len() == 1 { names[0].clone() } else { format!("({})", names.join(", ")) };
        writeln!(f, "Order: {}", Vec::from_iter(self.ordering.groups.iter().map(group)).join(", "))?;
        self.ordering
            .circular_verification
            .iter()
            .try_for_each(|names| writeln!(f, "Circular verification: {}", names.join(", ")))?;
        self.ordering.blind_spots.iter().try_for_each(|what| writeln!(f, "No operation verifies {what}"))
    }
}

impl Display for ModelSummary<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { out, evidence } = self;
        objectives(f, Path::new(Path::new(&evidence.model).file_name().unwrap_or_default()), &evidence.objectives)?;
        let count = |is: fn(TestOrigin) -> bool| evidence.tests.iter().filter(|test| is(test.origin)).count();
        let (planned, found, walks) = (
            count(|it| it == TestOrigin::Plan),
            count(|it| matches!(it, TestOrigin::Feedback(_))),
            count(|it| it == TestOrigin::Walk),
        );
        let findings = counted(count(|it| it == TestOrigin::Finding), "finding");
        writeln!(
            f,
            "{}: {planned} planned, {found} from feedback, {}, {findings}",
            counted(evidence.tests.len(), "test"),
            counted(walks, "walk")
        )?;
        if evidence.runs > 0 {
            let ending =
                if evidence.is_cut_short { "until its --budget ran out" } else { "until nothing more was gained" };
            writeln!(f, "Feedback tried {} sequences, {ending}.", evidence.runs)?;
        }
        writeln!(f, "\n{:24}{:>18}{:>18}", "By operations alone", "Lines", "Branches")?;
        for file in &evidence.files {
            let (name, [lines, branches, ..]) =
                (Path::new(&file.path).file_name().unwrap_or_default().to_string_lossy(), file.shares());
            writeln!(f, "  {name:22}{:>18}{:>18}", share(lines), share(branches))?;
        }
        let classes = evidence
            .classes()
            .into_iter()
            .zip(BranchClass::WORDS)
            .filter(|it| it.0 > 0)
            .map(|(count, words)| format!("{count} {words}"));
        let classes = Vec::from_iter(classes);
        (!classes.is_empty()).then(|| writeln!(f, "Branches: {}", classes.join(", "))).transpose()?;

        let mut failures = Vec::from_iter(evidence.failures());
        failures.sort_by_key(|test| test.origin != TestOrigin::Finding);
        let shown = failures
            .iter()
            .filter(|it| it.origin == TestOrigin::Finding)
            .count()
            .clamp(failures.len().min(1), MOST_SHOWN);
        for test in &failures[..shown] {
            let skipped = test.calls.len().saturating_sub(MOST_SHOWN);
            writeln!(f, "\n{} {} in its {}", test.name, test.verdict.word(), test.message)?;
            (skipped > 0).then(|| writeln!(f, "    {}", counted(skipped, "other call"))).transpose()?;
            test.calls[skipped..].iter().try_for_each(|call| writeln!(f, "    {call}"))?;
            (!test.stack.is_empty())
                .then(|| {
                    writeln!(
                        f,
                        "    The call that fails comes from {}",
                        test.stack[..test.stack.len().min(3)].join(", from ")
                    )
                })
                .transpose()?;
        }
        let others = Vec::from_iter(failures[shown..].iter().take(MOST_SHOWN).map(|it| &it.name[..]));
        let more = if failures.len() > shown + MOST_SHOWN { " and more" } else { "" };
        (!others.is_empty()).then(|| writeln!(f, "\nAlso failing: {}{more}", others.join(", "))).transpose()?;
        let inconclusive = evidence.tests.iter().filter(|it| it.verdict == TestVerdict::Inconclusive).count();
        writeln!(
            f,
            "\n{} passed, {} failed, {inconclusive} inconclusive",
            evidence.tests.len() - failures.len() - inconclusive,
            failures.len()
        )?;
        writeln!(f, "Run them: make -C {} check\nEvidence: {}", quoted(out), out.join(MODEL_PAGE).display())
    }
}
