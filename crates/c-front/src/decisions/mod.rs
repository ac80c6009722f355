//! Ties the regions that llvm-cov counts to the edges of the code, and groups them into decisions.

mod excerpt;
mod logic;
mod macros;
mod mapping;
mod switches;

use std::ops::RangeInclusive;
use std::path::Path;

use rustc_hash::FxHashMap;
use vouchsafe_ir::{Arm, Condition, CounterSum, Decision, Decisions, Excerpt, FunctionId, MAX_CONDITIONS, Mark, Next};

use crate::Error;
use crate::llvm::{Block, Module, Value};
use excerpt::Sources;
use logic::{Logic, Tree};
use mapping::{Mapping, Region};

pub const INCREMENT: &str = "llvm.instrprof.increment";
pub const STEP: &str = "llvm.instrprof.increment.step";

/// An edge in LLVM's code: a terminator's successor, or a counter that does (0) or does not (1) advance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site<'m> {
    pub inst: Value<'m>,
    pub successor: usize,
}

impl<'m> Site<'m> {
    /// The false and the true side of a conditional branch or step.
    fn sides(inst: Value<'m>) -> [Vec<Self>; 2] {
        [1, 0].map(|successor| vec![Self { inst, successor }])
    }
}

pub type Marks<'m> = FxHashMap<Site<'m>, Vec<Mark>>;

/// The counter that an increment or step advances.
pub fn counter_of(inst: Value<'_>) -> Option<u32> {
    inst.operand(3).number().map(|counter| counter as u32)
}

fn first_counter(block: Block<'_>) -> Option<u32> {
    block.insts().find(|inst| inst.calls(INCREMENT)).and_then(counter_of)
}

fn lone_counter(sum: &CounterSum) -> Option<u32> {
    if let [(counter, 1)] = sum[..] { Some(counter) } else { None }
}

pub struct DecisionFinder<'m> {
    mapping: Mapping<'m>,
    sources: Sources,
    unevaluated: Vec<RangeInclusive<(u32, u32)>>,
}

/// A decision before it has a number, with the edges of each condition's false and true value.
struct Draft<'m> {
    conditions: Vec<(Condition, [Vec<Site<'m>>; 2])>,
    is_contract: bool,
}

fn malformed() -> Error {
    Error::Unsupported("clang wrote a coverage mapping that cannot be decoded".to_owned())
}

impl<'m> DecisionFinder<'m> {
    pub fn new(
        module: &'m Module,
        path: &Path,
        text: &[u8],
        unevaluated: Vec<RangeInclusive<(u32, u32)>>,
    ) -> Result<Self, Error> {
        let mapping = Mapping::read(module).ok_or_else(malformed)?;
        Ok(Self { sources: Sources::new(&mapping.files, path, text), mapping, unevaluated })
    }

    /// Adds the decisions and arms of `code`, which is the function `id` on `line`, and says what its edges show.
    pub fn find(&self, code: Value<'m>, id: FunctionId, line: u32, all: &mut Decisions) -> Result<Marks<'m>, Error> {
        let mut marks = Marks::default();
        let entry_count = code.blocks().flat_map(Block::insts).find(|inst| inst.calls(INCREMENT));
        let Some(profile_name) = entry_count.and_then(|inst| inst.operand(0).initializer()?.string()) else {
            return Ok(marks);
        };
        let mut regions = self.mapping.regions(profile_name).ok_or_else(malformed)?;
        let excerpt = |region: &Region| self.sources.excerpt(region, line);

        let mut arms = switches::take_arms(code, &mut regions, &self.sources);
        arms.sort_by_cached_key(|arm| (place(&excerpt(&arm.region)), arm.count.clone()));
        for found in arms {
            let source =
                Excerpt { text: found.label.unwrap_or_else(|| "no case".to_owned()), ..excerpt(&found.region) };
            let arm = all.arms.push(Arm { function: id, source, count: found.count });
            found.sites.into_iter().for_each(|site| marks.entry(site).or_default().push(Mark::Arm(arm)));
        }

        let logic = Logic::parse(code);
        let mut matcher = Matcher::new(&logic, &regions, &excerpt);
        let mut drafts: Vec<_> = logic.trees.iter().flat_map(|tree| matcher.drafts(tree)).collect();
        let is_evaluated = |draft: &Draft<'m>| !self.unevaluated.iter().any(|range| range.contains(&draft.place()));
        drafts.extend(matcher.leftovers().filter(is_evaluated));
        add_decisions(drafts, id, all, &mut marks)?;
        Ok(marks)
    }
}

fn place(source: &Excerpt) -> (u32, u32) {
    (source.line, source.column)
}

/// Numbers the drafts in source order, but marks edges in the drafts' own order, which has the innermost first.
fn add_decisions<'m>(
    drafts: Vec<Draft<'m>>,
    function: FunctionId,
    all: &mut Decisions,
    marks: &mut Marks<'m>,
) -> Result<(), Error> {
    let mut in_source_order: Vec<_> = drafts.into_iter().enumerate().collect();
    in_source_order.sort_by_key(|(_, draft)| draft.place());
    let mut marked = Vec::new();
    for (rank, draft) in in_source_order {
        if draft.conditions.len() > MAX_CONDITIONS {
            return Err(Error::TooManyConditions { line: draft.place().0, conditions: draft.conditions.len() });
        }
        let (conditions, sites): (Vec<_>, Vec<_>) = draft.conditions.into_iter().unzip();
        let is_contract = draft.is_contract || conditions[0].source.in_macro.as_deref() == Some("assert");
        marked.push((rank, all.decisions.push(Decision { function, conditions, is_contract }), sites));
    }
    marked.sort_by_key(|&(rank, ..)| rank);
    for (_, decision, conditions) in marked {
        for (index, sides) in (0..).zip(conditions) {
            for (value, sites) in [false, true].into_iter().zip(sides) {
                let mark = Mark::Condition { decision, index, value };
                sites.into_iter().for_each(|site| marks.entry(site).or_default().push(mark));
            }
        }
    }
    Ok(())
}

impl<'m> Draft<'m> {
    fn lone(source: Excerpt, region: &Region, sites: [Vec<Site<'m>>; 2], is_contract: bool) -> Self {
        let condition = Condition { source, next: [false, true].map(Next::Outcome), counts: region.counts.clone() };
        Self { conditions: vec![(condition, sites)], is_contract }
    }

    fn place(&self) -> (u32, u32) {
        place(&self.conditions[0].0.source)
    }
}

/// Pairs the tests of the code with the regions of the source, by their counters.
struct Matcher<'a, 'm> {
    logic: &'a Logic<'m>,
    excerpt: &'a dyn Fn(&Region) -> Excerpt,
    /// By their own counter, with the value of the condition that it counts.
    unmatched: FxHashMap<u32, (&'a Region, usize)>,
    /// The counts of the constant conditions, on the side that they take.
    constants: Vec<&'a CounterSum>,
}

impl<'a, 'm> Matcher<'a, 'm> {
    fn new(logic: &'a Logic<'m>, regions: &'a [Region], excerpt: &'a dyn Fn(&Region) -> Excerpt) -> Self {
        let (mut unmatched, mut constants) = (FxHashMap::default(), Vec::new());
        for region in regions {
            if region.counts.iter().any(Vec::is_empty) {
                constants.extend(&region.counts);
            // A loop's false side may simplify to one counter too, but its own is on the true side.
            } else if let Some((counter, value)) =
                [1, 0].iter().find_map(|&it| Some((lone_counter(&region.counts[it])?, it)))
            {
                unmatched.insert(counter, (region, value));
            }
        }
        Self { logic, excerpt, unmatched, constants }
    }

    /// The region of a test, and the sides on which its condition is false and true.
    fn region(&self, test: usize) -> Option<(&'a Region, [usize; 2])> {
        let (counter, side) = self.logic.tests[test].counter?;
        self.unmatched.get(&counter).map(|&(region, value)| (region, [side ^ value, side ^ value ^ 1]))
    }

    /// The side that a constant condition takes. Clang folds some only in the mapping.
    fn fixed_side(&self, test: usize) -> Option<usize> {
        let test = &self.logic.tests[test];
        test.fixed_side.or_else(|| {
            let (counter, side) = test.counter?;
            let counts_itself = self.constants.iter().any(|sum| lone_counter(sum) == Some(counter));
            let counts_the_rest = || self.constants.iter().any(|sum| sum.contains(&(counter, -1)));
            if counts_itself { Some(side) } else { counts_the_rest().then_some(1 - side) }
        })
    }

    /// The tests of `tree` that are conditions and can be reached, or `None` if another kind of test can go both ways.
    fn reachable_conditions(&self, tree: &Tree<'m>) -> Option<Vec<usize>> {
        let mut reached = vec![tree.tests[0]];
        let mut conditions = Vec::new();
        for &test in &tree.tests {
            let next = self.logic.tests[test].next;
            if !reached.contains(&test) {
                continue;
            } else if self.region(test).is_some() {
                conditions.push(test);
                reached.extend(next.into_iter().flatten());
            } else {
                reached.extend(next[self.fixed_side(test)?]);
            }
        }
        Some(conditions)
    }

    /// What follows a side of a test, once constants are stepped over.
    fn next(&self, tree: &Tree<'m>, conditions: &[usize], test: usize, side: usize) -> Next {
        let Some(next) = self.logic.tests[test].next[side] else {
            return Next::Outcome(tree.exits[1].ends.contains(&(test, side)));
        };
        match conditions.iter().position(|&condition| condition == next) {
            Some(index) => Next::Condition(index as u8),
            None => self.next(tree, conditions, next, self.fixed_side(next).unwrap_or(0)),
        }
    }

    /// The conditions within one argument of a macro all have the region of that argument, so they are numbered.
    fn quote(&self, region: &Region, test: usize, decision: &[usize]) -> Excerpt {
        let is_alike = |other: &Region| other.span == region.span && other.expansions == region.expansions;
        let alike: Vec<_> = decision.iter().filter(|&&it| self.region(it).is_some_and(|it| is_alike(it.0))).collect();
        let source = (self.excerpt)(region);
        match alike.iter().position(|&&other| other == test) {
            Some(index) if alike.len() > 1 => {
                Excerpt { text: format!("part {} of {}", index + 1, source.text), ..source }
            }
            _ => source,
        }
    }

    /// One decision, and a lone one for each condition that cannot be placed in it.
    fn drafts(&mut self, tree: &Tree<'m>) -> Vec<Draft<'m>> {
        let grouped = self.reachable_conditions(tree).filter(|_| tree.tests.len() > 1).unwrap_or_default();
        let mut whole = Draft { conditions: Vec::new(), is_contract: false };
        let mut drafts = Vec::new();
        for &test in &tree.tests {
            let Some((region, sides)) = self.region(test) else { continue };
            let sites = sides.map(|side| self.logic.tests[test].sites[side].clone());
            let source = self.quote(region, test, &grouped);
            whole.is_contract |=
                sites[0].iter().any(|site| tree.exits.iter().any(|it| fails_assertion(it.target, site)));
            if grouped.contains(&test) {
                let next = sides.map(|side| self.next(tree, &grouped, test, side));
                whole.conditions.push((Condition { source, next, counts: region.counts.clone() }, sites));
            } else {
                drafts.push(Draft::lone(source, region, sites, whole.is_contract));
            }
        }
        for (counter, _) in tree.tests.iter().filter_map(|&test| self.logic.tests[test].counter) {
            self.unmatched.remove(&counter);
        }
        drafts.extend(Some(whole).filter(|whole| !whole.conditions.is_empty()));
        drafts
    }

    /// The conditions that have no code. Nothing tells how they are grouped.
    fn leftovers(self) -> impl Iterator<Item = Draft<'m>> {
        let mut regions: Vec<_> = self.unmatched.into_iter().collect();
        regions.sort_by_key(|&(counter, _)| counter);
        regions
            .into_iter()
            .map(move |(_, (region, _))| Draft::lone((self.excerpt)(region), region, Default::default(), false))
    }
}

/// The call must come from the same macro use as the branch: the `if` of `if (x) assert(0);` is the user's own.
fn fails_assertion(target: Block<'_>, branch: &Site<'_>) -> bool {
    let first_call = target.insts().find(|inst| inst.callee().is_some() && !inst.calls(INCREMENT));
    first_call.is_some_and(|call| {
        (call.calls("__assert_fail") || call.calls("__assert_func"))
            && call.debug_position() == branch.inst.debug_position()
    })
}
