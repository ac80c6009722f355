//! Says in the source's terms why a goal cannot be met.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ir::{BinOp, Excerpt, Mark, Program};

use crate::model::{Ground, LinkId, Model};
use crate::ranges::Ranges;
use crate::slice::{Item, Slice};
use crate::terms::{Op, Term};
use crate::{ProofKind, Target};

const MOST_GROUNDS: usize = 5;

pub(crate) struct Story<'a> {
    pub program: &'a Program,
    pub model: &'a Model,
    pub target: Target,
    /// The links of the goal, or of its whole decision.
    pub roots: &'a [LinkId],
    pub core: &'a Slice,
}

fn listed(parts: &[String], last_word: &str) -> String {
    match parts {
        [earlier @ .., last] if !earlier.is_empty() => format!("{} {last_word} {last}", earlier.join(", ")),
        _ => parts.concat(),
    }
}

fn lines(numbers: &BTreeSet<u32>) -> String {
    let shown: Vec<String> = numbers.iter().rev().take(MOST_GROUNDS).rev().map(u32::to_string).collect();
    format!("line{} {}", if shown.len() > 1 { "s" } else { "" }, listed(&shown, "and"))
}

/// A goal's text, and what it would have to do.
fn claim(program: &Program, target: Target) -> (&str, String) {
    match target {
        Target::Branch(mark @ Mark::Condition { value, .. }) => {
            (&program.decisions.source_of(mark).text, format!("be {value}"))
        }
        Target::Probe(_) => ("it", "happen".to_owned()),
        Target::Branch(mark) => (&program.decisions.source_of(mark).text, "be taken".to_owned()),
        Target::Pair { decision, index } => (
            &program.decisions.source_of(Mark::Condition { decision, index, value: true }).text,
            "decide alone".to_owned(),
        ),
    }
}

/// The reason for a goal that lies behind another, given that one's reason.
pub(crate) fn inherited(program: &Program, own: Mark, earlier: Mark, reason: &str) -> String {
    format!(
        "`{}` is reached only through line {}, where {reason}",
        program.decisions.source_of(own).text,
        program.decisions.source_of(earlier).line
    )
}

impl Story<'_> {
    fn source(&self, mark: Mark) -> &Excerpt {
        self.program.decisions.source_of(mark)
    }

    pub fn tell(&self, kind: &ProofKind) -> String {
        let (text, claim) = claim(self.program, self.target);
        match kind {
            // The conditions of a source with mutants are not the user's words.
            _ if matches!(self.target, Target::Probe(_)) => "No run of the function infects the probe".to_owned(),
            _ if self.roots.is_empty() => {
                format!("`{text}` cannot {claim}: a constant condition or a jump cuts its code off")
            }
            ProofKind::Infeasible => format!("`{text}` cannot {claim}: {}", self.grounds()),
            ProofKind::Undefined => format!("`{text}` can {claim} only after {}", self.hazards()),
            ProofKind::Assumed(names) => {
                format!(
                    "`{text}` cannot {claim} while {} holds",
                    listed(&names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>(), "and")
                )
            }
        }
    }

    fn facts(&self) -> impl Iterator<Item = crate::model::Fact> {
        self.core.kept.iter().filter_map(|&item| {
            if let Item::Fact(node, index) = item { Some(self.model.nodes[node as usize].facts[index]) } else { None }
        })
    }

    fn hazards(&self) -> String {
        let hazards: BTreeSet<_> = self
            .facts()
            .filter_map(|fact| if let Ground::Defined(hazard) = fact.ground { Some((fact.line, hazard)) } else { None })
            .collect();
        listed(
            &hazards
                .iter()
                .take(MOST_GROUNDS)
                .map(|(line, hazard)| format!("line {line} {}", hazard.deed()))
                .collect::<Vec<_>>(),
            "or",
        )
    }

    /// The tests that the proof uses, each by its line.
    fn tests(&self) -> Vec<String> {
        let mut outcomes: BTreeMap<(u32, &str), BTreeSet<Option<bool>>> = BTreeMap::new();
        for &item in &self.core.kept {
            let Item::Condition(link) = item else { continue };
            let mark = self.model.links[link].edge.and_then(|edge| self.program.decisions.edges[edge].marks.first());
            let is_own = |mark: Mark| match (self.target, mark) {
                (Target::Pair { decision, index }, Mark::Condition { decision: of, index: at, .. }) => {
                    (decision, index) == (of, at)
                }
                (target, _) => target == Target::Branch(mark),
            };
            if let Some(&mark) = mark.filter(|&&mark| !is_own(mark)) {
                let value = if let Mark::Condition { value, .. } = mark { Some(value) } else { None };
                outcomes.entry((self.source(mark).line, &self.source(mark).text)).or_default().insert(value);
            }
        }
        let is_pair = matches!(self.target, Target::Pair { .. });
        let test = |((line, text), values): (&(u32, &str), &BTreeSet<Option<bool>>)| match values.first() {
            Some(Some(value)) if values.len() == 1 && !is_pair => format!("`{text}` being {value} at line {line}"),
            _ => format!("`{text}` at line {line}"),
        };
        outcomes.iter().map(test).collect()
    }

    /// The terms that the goal's own conditions are computed from.
    fn operands(&self) -> BTreeSet<Term> {
        let (mut found, mut pending) = (
            BTreeSet::new(),
            self.roots.iter().filter_map(|&link| self.model.links[link].condition).collect::<Vec<_>>(),
        );
        while let Some(term) = pending.pop().filter(|_| found.len() < 200) {
            if found.insert(term) {
                pending.extend(self.model.terms[term].op.operands());
            }
        }
        found
    }

    /// The range of what the goal compares with a constant, if that is narrower than its type's.
    fn range(&self) -> Option<String> {
        let (terms, &[root]) = (&self.model.terms, self.roots) else { return None };
        let link = &self.model.links[root];
        let test = link
            .condition
            .map(|test| if let Op::Binary(BinOp::Xor, inner, _) = terms[test].op { inner } else { test })?;
        let Op::Binary(BinOp::Eq | BinOp::Ne | BinOp::ULt | BinOp::ULe | BinOp::SLt | BinOp::SLe, a, b) =
            terms[test].op
        else {
            return None;
        };
        let tested = if terms.as_word(a).is_some() { b } else { terms.as_word(b).map(|_| a)? };
        let mut ranges = Ranges::new(self.model);
        let range = ranges.at(link.from, tested);
        (ranges.is_dead(root) && range.low <= range.high && range.high < 1 << 31).then(|| {
            match (range.low, range.high) {
                (low, high) if low == high => format!("the value tested is always {low}"),
                (low, high) => format!("the value tested lies between {low} and {high}"),
            }
        })
    }

    fn grounds(&self) -> String {
        let (terms, operands) = (&self.model.terms, self.operands());
        let mut parts = self.tests();
        let hidden = parts.len().saturating_sub(MOST_GROUNDS);
        parts.drain(..hidden);
        parts.extend((hidden > 0).then(|| format!("{hidden} earlier conditions")));
        let assigned =
            |&item: &Item| if let Item::Assign(link, _) = item { Some(self.model.links[link].line) } else { None };
        let set_at: BTreeSet<u32> = self.core.kept.iter().filter_map(assigned).filter(|&line| line != 0).collect();
        parts.extend((!set_at.is_empty()).then(|| format!("the values that come from {}", lines(&set_at))));
        let loops: BTreeSet<u32> =
            self.facts().filter(|fact| matches!(fact.ground, Ground::Invariant(_))).map(|fact| fact.line).collect();
        parts.extend((!loops.is_empty()).then(|| format!("what every turn of the loop at {} keeps", lines(&loops))));
        let writes: BTreeSet<u32> =
            self.facts().filter(|fact| matches!(fact.ground, Ground::Write(_))).map(|fact| fact.line).collect();
        parts.extend(
            (!writes.is_empty()).then(|| format!("what is written at {}, even if that overlaps it", lines(&writes))),
        );
        let table = |&term: &Term| {
            if let Op::Row(table, ..) = terms[term].op { Some(terms.tables[table as usize].global) } else { None }
        };
        let tables: BTreeSet<_> = operands.iter().filter_map(table).collect();
        parts.extend(
            tables.into_iter().map(|global| format!("the constant table `{}`", self.program.globals[global].name)),
        );
        if parts.is_empty() {
            let is_computed =
                |term: &&Term| !matches!(terms[**term].op, Op::Word(_) | Op::Symbol(..)) && terms[**term].line != 0;
            let computed_at: BTreeSet<u32> =
                operands.iter().filter(is_computed).map(|&term| terms[term].line).collect();
            parts.push(if computed_at.is_empty() {
                "the constants that it is computed from".to_owned()
            } else {
                format!("how it is computed at {}", lines(&computed_at))
            });
        }
        match (self.target, self.range()) {
            (Target::Pair { decision, index }, _)
                if self.program.decisions.decisions[decision].logic().is_inert(index) =>
            {
                "a constant operand always overrides it".to_owned()
            }
            (Target::Pair { .. }, _) => format!("it is coupled with {}", listed(&parts, "and")),
            (_, Some(range)) => format!("{range}, given {}", listed(&parts, "and")),
            (_, None) => format!("that is ruled out by {}", listed(&parts, "and")),
        }
    }
}
