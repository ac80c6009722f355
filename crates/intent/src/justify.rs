//! Finds the goals that each justification is about, and gives them their verdict.

use std::collections::BTreeMap;

use vouchsafe_evidence::{Goal, GoalKind, Verdict};

use crate::{Error, Intent, Problem};

#[derive(Clone, Debug)]
pub struct Justification {
    pub reason: String,
    pub author: String,
    pub reviewer: String,
    /// Such as `vouchsafe.toml:12`.
    pub stated_at: String,
    pub(crate) selector: Selector,
}

#[derive(Clone, Debug)]
pub enum Selector {
    Id(String),
    /// One condition or arm. `occurrence` counts among those that fit the rest.
    Condition {
        function: String,
        line: Option<u32>,
        text: Option<String>,
        occurrence: Option<usize>,
        outcome: Option<Outcome>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Value(bool),
    Pair,
    /// Of an arm of a `switch`.
    Taken,
}

/// The indices of the goals of one condition or arm.
type Siblings = Vec<usize>;

impl Intent {
    /// `goals` are all those of the functions under test, in source order. After an error they are as they were.
    pub fn justify(&self, goals: &mut [Goal]) -> Result<(), Error> {
        let conditions = conditions(goals);
        let mut chosen: BTreeMap<usize, &Justification> = BTreeMap::new();
        let mut problems = Vec::new();
        for justification in self.justifications.iter().filter(|it| !self.is_left_out(it.selector.function(), goals)) {
            let mut complain = |cause| {
                let cause = format!("the justification {cause}");
                problems.push(Problem { stated_at: justification.stated_at.clone(), cause });
            };
            let selected = justification.selector.select(goals, &conditions).and_then(|it| undisproved(it, goals));
            match selected {
                Err(cause) => complain(cause),
                Ok(selected) => match selected.iter().find_map(|index| Some((&goals[*index], chosen.get(index)?))) {
                    Some((goal, other)) => {
                        complain(format!(
                            "is a duplicate: the one at {} is also about {}",
                            other.stated_at,
                            describe(goal)
                        ));
                    }
                    None => chosen.extend(selected.into_iter().map(|index| (index, justification))),
                },
            }
        }
        Error::unless_empty(problems)?;

        chosen.retain(|&index, justification| justification.apply(&mut goals[index]));
        // A condition that cannot be tested with one of its values has no pair either.
        for siblings in &conditions {
            let pair = siblings.iter().find(|&&index| outcome(&goals[index]) == Outcome::Pair);
            if let (Some(&pair), Some(justification)) = (pair, siblings.iter().find_map(|index| chosen.get(index))) {
                justification.apply(&mut goals[pair]);
            }
        }
        Ok(())
    }

    fn is_left_out(&self, function: &str, goals: &[Goal]) -> bool {
        self.functions_with_goals.contains(function) && goals.iter().all(|goal| goal.function != function)
    }
}

impl Justification {
    /// Says whether the goal needed it.
    fn apply(&self, goal: &mut Goal) -> bool {
        let undefined = match &goal.verdict {
            Verdict::Open { .. } => None,
            Verdict::Undefined { reason, .. } => Some(reason.clone()),
            _ => return false,
        };
        let Self { reason, author, reviewer, stated_at, .. } = self.clone();
        goal.verdict = Verdict::Justified { reason, author, reviewer, stated_at, undefined };
        true
    }
}

impl Selector {
    fn function(&self) -> &str {
        match self {
            Self::Id(id) => id.split(':').next().unwrap_or(id),
            Self::Condition { function, .. } => function,
        }
    }

    /// At least one goal. The error continues a sentence about the justification.
    fn select(&self, goals: &[Goal], conditions: &[Siblings]) -> Result<Vec<usize>, String> {
        let (function, line, text, occurrence, wanted) = match self {
            Self::Id(id) => {
                let index = goals.iter().position(|goal| goal.id == *id);
                return Ok(vec![index.ok_or_else(|| format!("is stale: no goal has the id `{id}`"))?]);
            }
            Self::Condition { function, line, text, occurrence, outcome } => {
                (function, line, text, occurrence, outcome)
            }
        };
        let first = |siblings: &Siblings| &goals[siblings[0]];
        let is_there =
            |it: &&Siblings| first(it).function == *function && line.is_none_or(|line| first(it).line == line);
        let there: Vec<&Siblings> = conditions.iter().filter(is_there).collect();
        let is_spelled_so =
            |it: &&Siblings| text.as_ref().is_none_or(|text| squeezed(text) == squeezed(&first(it).text));
        let fitting: Vec<&Siblings> = there.iter().copied().filter(is_spelled_so).collect();

        let place = line.map_or(format!("`{function}`"), |line| format!("line {line}"));
        let list = |all: &[&Siblings]| {
            let named = all.iter().map(|it| format!("`{}` on line {}", first(it).text, first(it).line));
            named.collect::<Vec<_>>().join(", ")
        };
        let siblings = match (&fitting[..], occurrence) {
            _ if there.is_empty() => Err(format!("is stale: {place} has no goals")),
            ([], _) => Err(format!(
                "is stale: {place} has no `{}`, only {}",
                text.as_deref().unwrap_or_default(),
                list(&there)
            )),
            (_, Some(number)) => fitting
                .get(number - 1)
                .ok_or_else(|| format!("is stale: there is no occurrence {number}, only {}", list(&fitting))),
            ([only], None) => Ok(only),
            (_, None) => {
                let key = if text.is_some() { "occurrence" } else { "condition" };
                Err(format!("is ambiguous: choose with `{key}` among {}", list(&fitting)))
            }
        }?;
        let selected: Vec<usize> =
            siblings.iter().copied().filter(|&index| wanted.is_none_or(|it| it == outcome(&goals[index]))).collect();
        if selected.is_empty() {
            return Err(format!("is stale: `{}` is an arm of a switch, and has no `outcome`", first(siblings).text));
        }
        Ok(selected)
    }
}

fn undisproved(selected: Vec<usize>, goals: &[Goal]) -> Result<Vec<usize>, String> {
    let disproof = |&index: &usize| match &goals[index].verdict {
        Verdict::Covered { tests, .. } => {
            Some(format!("{} is met by {}", describe(&goals[index]), tests.join(" and ")))
        }
        _ => None,
    };
    match selected.iter().map(disproof).collect::<Option<Vec<_>>>() {
        Some(disproofs) => Err(format!("is disproved: {}", disproofs.join("; "))),
        None => Ok(selected),
    }
}

/// In source order. Conditions in one macro's use share their place, so they are told apart by counting, as ids are.
fn conditions(goals: &[Goal]) -> Vec<Siblings> {
    let (mut counts, mut groups) = (BTreeMap::new(), BTreeMap::<_, Siblings>::new());
    for (index, goal) in goals.iter().enumerate().filter(|(_, goal)| goal.kind != GoalKind::Boundary) {
        let spelling = (&goal.function, squeezed(&goal.text));
        let count = counts.entry((spelling.clone(), outcome(goal))).and_modify(|count| *count += 1).or_insert(1);
        groups.entry((spelling, *count)).or_default().push(index);
    }
    let mut conditions: Vec<_> = groups.into_values().collect();
    conditions.sort_unstable();
    conditions
}

fn outcome(goal: &Goal) -> Outcome {
    if goal.kind == GoalKind::Condition { Outcome::Pair } else { goal.outcome.map_or(Outcome::Taken, Outcome::Value) }
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn describe(goal: &Goal) -> String {
    match outcome(goal) {
        Outcome::Value(value) => format!("`{}` being {value} on line {}", goal.text, goal.line),
        Outcome::Pair => format!("the pair of `{}` on line {}", goal.text, goal.line),
        Outcome::Taken => format!("`{}` on line {}", goal.text, goal.line),
    }
}
