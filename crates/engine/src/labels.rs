//! Names each test for what it shows, and says so in its comment.

use std::collections::BTreeSet;

use vouchsafe_c_suite::Test;
use vouchsafe_c_write::{comment_text, slug};
use vouchsafe_exec::Reliance;
use vouchsafe_ir::{Excerpt, Mark, Program};

use vouchsafe_prove::Target;

use crate::candidates::{Candidate, Ending};
use crate::goals::SourceGoal;

/// How many claims a comment spells out.
const MOST_CLAIMS: usize = 3;

/// One thing that a test shows.
#[derive(Clone, Copy)]
struct Claim<'p> {
    source: &'p Excerpt,
    /// `None` for an arm of a `switch`.
    value: Option<bool>,
    /// The test with which it shows that the condition decides alone.
    partner: Option<usize>,
    /// The less, the more it is what the test is for.
    commonness: usize,
}

/// For each candidate its claims, the one that it is most for first.
fn claims<'p>(program: &Program, goals: &[SourceGoal<'p>], candidates: &[Candidate]) -> Vec<Vec<Claim<'p>>> {
    let mut claims: Vec<Vec<Claim>> = vec![Vec::new(); candidates.len()];
    for goal in goals {
        let claim = |value, partner| Claim { source: goal.source, value, partner, commonness: goal.witnesses };
        match (goal.target, &goal.met_by[..]) {
            (Target::Branch(Mark::Arm(_)), &[test]) => claims[test].push(claim(None, None)),
            (Target::Branch(Mark::Condition { value, .. }), &[test]) => claims[test].push(claim(Some(value), None)),
            (Target::Pair { decision, .. }, &[off, on])
                if program.decisions.decisions[decision].conditions.len() > 1 =>
            {
                for (test, value, partner) in [(off, false, on), (on, true, off)] {
                    let is_same = |it: &&mut Claim| std::ptr::eq(it.source, goal.source) && it.value == Some(value);
                    match claims[test].iter_mut().find(is_same) {
                        Some(known) => known.partner = Some(partner),
                        None => claims[test]
                            .push(Claim { commonness: goal.witnesses + 1, ..claim(Some(value), Some(partner)) }),
                    }
                }
            }
            _ => {}
        }
    }
    for claims in &mut claims {
        // The last thing that only this test shows is usually why it ends as it does.
        claims.reverse();
        claims.sort_by_key(|claim| claim.commonness);
    }
    claims
}

/// Names the candidates, and puts them in the order of what they are for.
pub(crate) fn name(program: &Program, goals: &[SourceGoal], candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mains = claims(program, goals, &candidates).into_iter().map(|claims| claims.first().copied());
    let mut ordered: Vec<_> = candidates.into_iter().zip(mains).collect();
    ordered.sort_by_key(|(candidate, main)| {
        (candidate.function, main.map(|it| (it.source.line, it.source.column, it.value == Some(false))))
    });
    let mut taken = BTreeSet::new();
    let named = |(mut candidate, main): (Candidate, Option<Claim>)| {
        let what =
            main.map(|claim| slug(&claim.source.text, claim.value.unwrap_or(true))).filter(|slug| !slug.is_empty());
        let base = format!("{}_{}", program.functions[candidate.function].name, what.as_deref().unwrap_or("runs"));
        candidate.name = unique(&mut taken, &base);
        candidate
    };
    ordered.into_iter().map(named).collect()
}

pub(crate) fn unique(taken: &mut BTreeSet<String>, base: &str) -> String {
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    std::iter::once(base.to_owned()).chain(numbered).find(|name| taken.insert(name.clone())).unwrap_or_default()
}

/// The text of each candidate. `file` is the source's name.
pub(crate) fn tests(program: &Program, file: &str, goals: &[SourceGoal], candidates: &[Candidate]) -> Vec<Test> {
    let file = comment_text(file);
    let test = |(index, (candidate, claims)): (usize, (&Candidate, Vec<Claim>))| {
        let line = |claim: &Claim| {
            let Excerpt { line, text, in_macro, .. } = claim.source;
            let within = in_macro
                .as_ref()
                .filter(|name| !text.contains(*name))
                .map_or(String::new(), |name| format!("in {name} "));
            let verdict = match (claim.value, claim.partner) {
                (None, _) => "is taken".to_owned(),
                (Some(value), None) => format!("is {value}"),
                (Some(_), Some(partner)) if partner == index => "is both true and false, and alone decides".to_owned(),
                (Some(value), Some(partner)) => {
                    format!("is {value} and alone decides (pairs with {})", candidates[partner].name)
                }
            };
            format!("{file}:{line}  {}  {within}{verdict}", comment_text(text))
        };
        let function = &program.functions[candidate.function];
        let mut comment: Vec<String> = claims.iter().map(line).collect();
        comment.dedup();
        if comment.len() > MOST_CLAIMS {
            let more = comment.split_off(MOST_CLAIMS - 1).len();
            comment.push(format!("and {more} more: see results.json"));
        } else if comment.is_empty() {
            let ending = match candidate.stop {
                Ending::Returns => "runs to its end",
                Ending::Leaves => "runs up to a call that does not return",
                Ending::Hangs => "runs into an endless loop",
            };
            comment.push(format!("{file}:{}  {} {ending}", function.line, function.name));
        }
        let stubbed: Vec<&str> =
            candidate.script.isolated.iter().map(|&it| program.functions[it].name.as_str()).collect();
        if !stubbed.is_empty() {
            comment.push(format!(
                "Stubs {} of the same file, with results that the real code was seen to give.",
                stubbed.join(", ")
            ));
        } else if candidate.reliance == Reliance::OverlongBuffer {
            comment.push("A buffer reaches further than its arguments seem to say.".to_owned());
        }
        Test { name: candidate.name.clone(), text: candidate.script.text(&candidate.name, &comment) }
    };
    candidates.iter().zip(claims(program, goals, candidates)).enumerate().map(test).collect()
}
