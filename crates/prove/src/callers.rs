//! Finds the goals of a static function that no call in the file meets.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ir::{Constant, FunctionId, Inst, Mark, Program};

use crate::encode::{encode, obstacle_in};
use crate::model::LinkId;
use crate::prover::{Effort, Theory, is_plainly_impossible};
use crate::ranges::Ranges;
use crate::slice::{Item, Slice};

/// Who calls each function.
pub struct Callers<'p> {
    program: &'p Program,
    direct: BTreeMap<FunctionId, BTreeSet<FunctionId>>,
    /// The functions that may be called through a pointer.
    escaping: BTreeSet<FunctionId>,
}

impl<'p> Callers<'p> {
    pub fn new(program: &'p Program) -> Self {
        let function = |constant| if let Some(Constant::Function(function)) = constant { Some(function) } else { None };
        let in_globals = program
            .globals
            .values()
            .flat_map(|global| &global.addresses)
            .filter_map(|address| function(Some(address.1)));
        let mut callers = Self { program, direct: BTreeMap::new(), escaping: in_globals.collect() };
        for (caller, body) in program.functions.iter().filter_map(|(id, function)| Some((id, function.body.as_ref()?)))
        {
            for &inst in &body.insts {
                let mut reads = body.reads_and_writes(inst).0;
                if let Inst::Call { call } = inst {
                    let call = &body.calls[call as usize];
                    reads = call.args.iter().map(|arg| arg.0).collect();
                    if let Some(callee) = function(program.constant(call.callee)) {
                        callers.direct.entry(callee).or_default().insert(caller);
                    }
                }
                callers.escaping.extend(reads.into_iter().filter_map(|operand| function(program.constant(operand))));
            }
        }
        callers
    }

    /// Those of a function's marks that no direct caller can reach, whatever its own arguments and state.
    /// The solver may spend about `effort` in all.
    pub fn unreachable(&self, function: FunctionId, marks: Vec<Mark>, effort: u64) -> Vec<Mark> {
        if !self.program.functions[function].is_static || self.escaping.contains(&function) {
            return Vec::new();
        }
        vouchsafe_solve::with_fresh_solver(|| self.beyond_callers(function, marks, effort))
    }

    fn beyond_callers(&self, function: FunctionId, mut marks: Vec<Mark>, effort: u64) -> Vec<Mark> {
        let mut solver = Effort::new(20_000);
        for &caller in self.direct.get(&function).into_iter().flatten() {
            if marks.is_empty() || obstacle_in(self.program, caller).is_some() {
                return Vec::new();
            }
            let theory = Theory::new(self.program, encode(self.program, caller, Some(function), &[]));
            let (model, mut ranges, mut dead) = (&theory.model, Ranges::new(&theory.model), BTreeSet::<LinkId>::new());
            // Only what the caller adds can make a goal dead that is not so by itself.
            let is_outside =
                |link: LinkId| model.links[link].edge.is_some_and(|edge| !model.subject_links.contains_key(&edge));
            let has_context = |slice: &Slice| {
                slice.kept.iter().any(|item| matches!(*item, Item::Condition(link) if is_outside(link)))
            };
            marks.sort_by_key(|&mark| theory.links_of(mark).first().copied());
            marks.retain(|&mark| {
                let links = theory.links_of(mark);
                let is_behind_dead =
                    links.iter().all(|&link| model.guards(model.links[link].from).any(|guard| dead.contains(&guard)));
                let looks_dead = links.iter().all(|&link| ranges.is_dead(link));
                let is_worth_asking = |slice: &Slice| looks_dead || has_context(slice);
                let may_ask = looks_dead || solver.spent < effort;
                let is_dead = !model.hides_subject
                    && (is_behind_dead
                        || may_ask && is_plainly_impossible(self.program, &theory, mark, is_worth_asking, &mut solver));
                dead.extend(links.iter().filter(|_| is_dead));
                is_dead
            });
        }
        marks
    }
}
