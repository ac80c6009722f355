//! Names each test for what it shows, and says so in its comment.

use std::collections::BTreeSet;

use vouchsafe_c_write::{comment_text, slug};
use vouchsafe_exec::{Fact, Reliance};
use vouchsafe_ir::{Excerpt, Mark, Program};

use vouchsafe_prove::Target;

use crate::goals::SourceGoal;
use crate::observed::Observed;

/// How many claims a comment spells out.
const MOST_CLAIMS: usize = 3;
pub(crate) const PAIRS_WITH: &str = "(pairs with ";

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
fn claims<'p>(program: &Program, goals: &[SourceGoal<'p>], tests: usize) -> Vec<Vec<Claim<'p>>> {
    let tests = goals.iter().flat_map(|goal| &goal.met_by).fold(tests, |count, test| count.max(test + 1));
    let mut claims: Vec<Vec<Claim>> = vec![Vec::new(); tests];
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

/// Names the candidates, which are the first tests of the judgement, and puts them in the order of what they are for.
/// One that has a name gets its function's before it.
pub(crate) fn name<T>(
    program: &Program,
    goals: &[SourceGoal],
    candidates: Vec<T>,
    observed: fn(&mut T) -> &mut Observed,
    mut taken: BTreeSet<String>,
) -> Vec<T> {
    let mains = claims(program, goals, candidates.len()).into_iter().map(|claims| claims.first().copied());
    let ranked = |(mut candidate, main): (T, Option<Claim<'_>>)| {
        let test = observed(&mut candidate);
        let is_extra = !test.purpose.is_empty();
        let rank = (
            test.function,
            is_extra,
            main.filter(|_| !is_extra).map(|it| (it.source.line, it.source.column, it.value == Some(false))),
        );
        let own = Some(test.name.clone()).filter(|name| !name.is_empty());
        let what = own
            .or(main.map(|claim| slug(&claim.source.text, claim.value.unwrap_or(true))))
            .filter(|slug| !slug.is_empty());
        let function = test.function.map_or(String::new(), |it| stem(&program.functions[it].name));
        (rank, format!("{function}_{}", what.as_deref().unwrap_or("runs")), candidate)
    };
    let mut ordered = Vec::from_iter(candidates.into_iter().zip(mains).map(ranked));
    ordered.sort_by_key(|it| it.0);
    let named = |(_, base, mut candidate): (_, String, T)| {
        observed(&mut candidate).name = unique(&mut taken, &base);
        candidate
    };
    ordered.into_iter().map(named).collect()
}

/// A function's name as the start of an identifier.
pub(crate) fn stem(function: &str) -> String {
    function.replace("::", "_").replace('~', "end_")
}

pub(crate) fn unique(taken: &mut BTreeSet<String>, base: &str) -> String {
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    std::iter::once(base.to_owned()).chain(numbered).find(|name| taken.insert(name.clone())).unwrap_or_default()
}

/// What stands between a claim's line number and its verdict.
fn quoted(Excerpt { text, in_macro, .. }: &Excerpt) -> String {
    let within = in_macro.as_ref().filter(|name| !text.contains(*name));
    format!("  {}  {}", comment_text(text), within.map_or(String::new(), |name| format!("in {name} ")))
}

/// Whether a test still meets the branch goals that this comment names, wherever they stand now.
pub(crate) fn holds(program: &Program, comment: &str, test: &Observed) -> bool {
    let said = |fact: &Fact| match *fact {
        Fact::Mark(mark @ Mark::Arm(_)) => Some(format!("{}is taken", quoted(program.decisions.source_of(mark)))),
        Fact::Mark(mark @ Mark::Condition { value, .. }) => {
            Some(format!("{}is {value}", quoted(program.decisions.source_of(mark))))
        }
        _ => None,
    };
    let met: Vec<String> = test.facts.iter().filter_map(said).collect();
    let is_claim =
        |line: &&str| ["is true", "is false", "is taken", "is both"].iter().any(|verdict| line.contains(verdict));
    let is_met = |line: &str| met.iter().any(|said| line.contains(said));
    comment
        .lines()
        .filter(is_claim)
        .all(|line| ["is true", "is false"].iter().all(|it| is_met(&line.replace("is both", it))))
}

/// For each test, the lines that say what it is for. `file` is the source's name.
pub(crate) fn comments(program: &Program, file: &str, goals: &[SourceGoal], tests: &[&Observed]) -> Vec<Vec<String>> {
    let file = comment_text(file);
    let comment = |(index, (test, claims)): (usize, (&&Observed, Vec<Claim>))| {
        let line = |claim: &Claim| {
            let verdict = match (claim.value, claim.partner) {
                (None, _) => "is taken".to_owned(),
                (Some(value), None) => format!("is {value}"),
                (Some(_), Some(partner)) if partner == index => "is both true and false, and alone decides".to_owned(),
                (Some(value), Some(partner)) => {
                    format!("is {value} and alone decides {PAIRS_WITH}{})", comment_text(&tests[partner].name))
                }
            };
            format!("{file}:{}{}{verdict}", claim.source.line, quoted(claim.source))
        };
        if !test.purpose.is_empty() {
            return test.purpose.clone();
        }
        let mut comment: Vec<String> = claims.iter().map(line).collect();
        comment.dedup();
        if comment.len() > MOST_CLAIMS {
            let more = comment.split_off(MOST_CLAIMS - 1).len();
            comment.push(format!("and {more} more: see results.json"));
        } else if let Some(function) = test.function.filter(|_| comment.is_empty()).map(|it| &program.functions[it]) {
            comment.push(format!("{file}:{}  {} runs", function.line, function.name));
        }
        comment
    };
    tests.iter().zip(claims(program, goals, tests.len())).enumerate().map(comment).collect()
}

/// What a reader of a test has to know that it relies on. `stubs` are the functions of the file that it stubs.
pub(crate) fn caveat(test: &Observed, stubs: &[String]) -> Option<String> {
    match test.reliance {
        Reliance::Nothing => None,
        Reliance::OverlongBuffer => Some("A buffer reaches further than its arguments seem to say.".to_owned()),
        Reliance::SameFileStub => Some(format!(
            "Stubs {} of the same file, with results that the real code was seen to give.",
            stubs.join(", ")
        )),
    }
}
