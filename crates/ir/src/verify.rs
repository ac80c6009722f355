//! Checks the invariants that the rest of vouchsafe relies on.
//!
//! Code
//! - Every register, constant, jump target, table, call, counter and record type that an instruction names exists.
//! - Words are 1 to 64 bits wide, and accesses 1 to 8 bytes. `NoOverflow` and `Relate` have only their own operators.
//! - A register that is neither a parameter nor a variable is written somewhere, unless the function has unmodelled
//!   parts. Each instruction has a line and a column, and the last one does not run on.
//! - Statements and call sites name instructions of their function.
//! - A switch's cases are sorted and distinct, and name its arms.
//!
//! Decisions
//! - Each edge belongs to exactly one instruction of its function, and its marks are of that function.
//! - A decision has 1 to `MAX_CONDITIONS` conditions. `next` leads only forwards, and reaches each from the first.
//! - Edges mark both values of a condition, or neither if it has no code.
//! - Counts use only the function's counters.
//!
//! Data
//! - The addresses in an initial value lie inside it, over zeros.
//! - `unqualified` and `canonical` are their own fixed points, and `unqualified` is not `const`.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{
    BinOp, Body, CounterSum, Decision, DecisionId, EdgeId, FunctionId, Inst, MAX_CONDITIONS, Mark, Next, Operand,
    Program, Reg,
};

/// Gives every broken invariant, each with the entity that breaks it.
pub fn verify(program: &Program) -> Result<(), Vec<String>> {
    let mut verifier = Verifier { program, edge_uses: SecondaryMap::new(), place: String::new(), errors: Vec::new() };
    for (id, function) in program.functions.iter() {
        function.body.iter().for_each(|body| verifier.body(id, body));
    }
    verifier.decisions();
    verifier.data();
    if verifier.errors.is_empty() { Ok(()) } else { Err(verifier.errors) }
}

struct Verifier<'p> {
    program: &'p Program,
    edge_uses: SecondaryMap<EdgeId, u32>,
    place: String,
    errors: Vec<String>,
}

/// What an instruction reads and writes, and the widths that it names.
pub(crate) fn parts(inst: Inst, body: &Body) -> (Vec<Operand>, Vec<Reg>, Vec<u8>) {
    match inst {
        Inst::Copy { dst, src: a }
        | Inst::Member { dst, base: a, .. }
        | Inst::Address { dst, pointer: a }
        | Inst::Pointer { dst, address: a }
        | Inst::Alloca { dst, size: a, .. } => (vec![a], vec![dst], vec![]),
        Inst::Binary { bits, dst, a, b, .. } | Inst::NoOverflow { bits, dst, a, b, .. } => {
            (vec![a, b], vec![dst], vec![bits])
        }
        Inst::Unary { from, to, dst, a, .. } => (vec![a], vec![dst], vec![from, to]),
        Inst::Select { bits, dst, condition, then, otherwise } => {
            (vec![condition, then, otherwise], vec![dst], vec![bits])
        }
        Inst::Offset { dst, base: a, index: b, .. } | Inst::Relate { dst, a, b, .. } => (vec![a, b], vec![dst], vec![]),
        Inst::Load { dst, address, size, .. } => (vec![address], vec![dst], vec![size.saturating_mul(8)]),
        Inst::Store { value, address, size, .. } => (vec![value, address], vec![], vec![size.saturating_mul(8)]),
        Inst::Branch { condition: a, .. } | Inst::Check { ok: a, .. } | Inst::VaStart { list: a } => {
            (vec![a], vec![], vec![])
        }
        Inst::Switch { value, bits, .. } => (vec![value], vec![], vec![bits]),
        Inst::Return { values, .. } => (values.to_vec(), vec![], vec![]),
        Inst::Call { call } => body.calls.get(call as usize).map_or_else(Default::default, |call| {
            let (mut reads, widths): (Vec<_>, _) = call.args.iter().map(|&(arg, slot)| (arg, slot.bits)).unzip();
            reads.push(call.callee);
            (reads, call.results.iter().map(|&(reg, _)| reg).collect(), widths)
        }),
        Inst::Jump { .. } | Inst::Count { .. } | Inst::Barrier | Inst::Unmodelled { .. } => Default::default(),
    }
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, otherwise: &str) {
        if !holds {
            self.errors.push(format!("{}: {otherwise}", self.place));
        }
    }

    fn body(&mut self, id: FunctionId, body: &Body) {
        let name = &self.program.functions[id].name;
        self.place.clone_from(name);
        let named_registers = body.params.len() + body.variables as usize;
        self.require(named_registers <= body.registers as usize, "has fewer registers than variables");
        self.require(body.lines.len() == body.insts.len(), "has not one line for each instruction");
        self.require(body.columns.len() == body.insts.len(), "has not one column for each instruction");
        let function = &self.program.functions[id];
        let starts = function.statements.iter().flat_map(|statement| &statement.insts);
        let mut sites = starts.chain(function.call_sites.iter().map(|site| &site.inst));
        self.require(sites.all(|&pc| (pc as usize) < body.insts.len()), "has a statement or call outside its code");
        let ends = match body.insts.last() {
            Some(Inst::Check { ok, .. }) => ok.is_constant(),
            Some(Inst::Jump { .. } | Inst::Branch { .. } | Inst::Switch { .. }) => true,
            last => matches!(last, Some(Inst::Return { .. } | Inst::Unmodelled { .. })),
        };
        self.require(ends, "runs past its last instruction");

        let written: BTreeSet<_> = body.insts.iter().flat_map(|&inst| parts(inst, body).1).collect();
        let has_value =
            |reg: usize| reg < named_registers || written.contains(&(reg as Reg)) || !body.unmodelled.is_empty();
        for (pc, &inst) in body.insts.iter().enumerate() {
            self.place = format!("{name} at {pc}");
            let (reads, writes, widths) = parts(inst, body);
            for read in reads {
                let limit = if read.is_constant() { self.program.constants.len() } else { body.registers as usize };
                self.require(read.index() < limit, "reads what does not exist");
                self.require(read.is_constant() || has_value(read.index()), "reads a register that is never written");
            }
            self.require(writes.iter().all(|&reg| reg < body.registers), "writes a register that does not exist");
            self.require(widths.iter().all(|bits| (1..=64).contains(bits)), "has an impossible width");
            let is_sound = self.has_sound_details(id, body, inst);
            self.require(is_sound, "names an operator, target, edge or table entry that it cannot have");
        }
    }

    fn has_sound_details(&mut self, function: FunctionId, body: &Body, inst: Inst) -> bool {
        match inst {
            Inst::NoOverflow { op, .. } => matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul),
            Inst::Relate { op, .. } => matches!(op, BinOp::ULt | BinOp::ULe | BinOp::Sub),
            Inst::Member { record, .. } | Inst::Alloca { record, .. } => {
                record.is_none_or(|ty| self.program.types.table.is_valid(ty))
            }
            Inst::Jump { target } => (target as usize) < body.insts.len(),
            Inst::Branch { edge, targets, .. } => self.take_edges(function, body, edge, &targets),
            Inst::Switch { table, .. } => body.switches.get(table as usize).is_some_and(|table| {
                self.take_edges(function, body, table.first_edge, &table.targets)
                    && table.cases.is_sorted_by(|a, b| a.0 < b.0)
                    && table.cases.iter().all(|&(_, arm)| (arm as usize) < table.targets.len())
            }),
            Inst::Count { counter } => counter < body.counters,
            Inst::Call { call } => (call as usize) < body.calls.len(),
            Inst::Return { count, .. } => usize::from(count) == body.results.len(),
            Inst::Unmodelled { what } => (what as usize) < body.unmodelled.len(),
            _ => true,
        }
    }

    fn take_edges(&mut self, function: FunctionId, body: &Body, first: EdgeId, targets: &[u32]) -> bool {
        (first.index()..).map(EdgeId::new).zip(targets).all(|(id, &target)| {
            self.edge_uses[id] += 1;
            (target as usize) < body.insts.len()
                && self.program.decisions.edges.get(id).is_some_and(|edge| edge.function == function)
        })
    }

    fn decisions(&mut self) {
        let all = &self.program.decisions;
        for (id, edge) in all.edges.iter() {
            self.place = id.to_string();
            self.require(self.edge_uses[id] == 1, "does not belong to exactly one instruction");
            let owner = |mark: &Mark| match *mark {
                Mark::Arm(arm) => all.arms.get(arm).map(|arm| arm.function),
                Mark::Condition { decision, index, .. } => all
                    .decisions
                    .get(decision)
                    .filter(|it| usize::from(index) < it.conditions.len())
                    .map(|it| it.function),
            };
            self.require(edge.marks.iter().all(|mark| owner(mark) == Some(edge.function)), "has a foreign mark");
        }
        let marks: BTreeSet<_> = all.edges.values().flat_map(|edge| &edge.marks).copied().collect();
        all.decisions.iter().for_each(|(id, decision)| self.decision(id, decision, &marks));
        for (id, arm) in all.arms.iter() {
            self.place = id.to_string();
            self.counts(arm.function, &arm.count);
        }
    }

    fn decision(&mut self, id: DecisionId, decision: &Decision, marks: &BTreeSet<Mark>) {
        self.place = id.to_string();
        let count = decision.conditions.len();
        self.require((1..=MAX_CONDITIONS).contains(&count), "has too few or too many conditions");
        let mut reached = BTreeSet::from([0]);
        for (index, condition) in (0..=u8::MAX).zip(&decision.conditions) {
            self.place = format!("{id}.c{index}");
            self.require(reached.contains(&index), "cannot be reached");
            for next in condition.next {
                if let Next::Condition(next) = next {
                    self.require(index < next && usize::from(next) < count, "does not lead forwards");
                    reached.insert(next);
                }
            }
            let [no, yes] = [false, true].map(|value| marks.contains(&Mark::Condition { decision: id, index, value }));
            self.require(no == yes, "has edges for one value only");
            condition.counts.iter().for_each(|sum| self.counts(decision.function, sum));
        }
    }

    fn counts(&mut self, function: FunctionId, sum: &CounterSum) {
        let counters = self.program.functions.get(function).and_then(|it| it.body.as_ref()).map_or(0, |it| it.counters);
        self.require(sum.iter().all(|&(counter, _)| counter < counters), "counts with a counter that does not exist");
    }

    fn data(&mut self) {
        for global in self.program.globals.values() {
            self.place.clone_from(&global.name);
            let covered = |offset: u64| global.bytes.get(offset as usize..).and_then(<[u8]>::first_chunk);
            self.require(
                global.addresses.iter().all(|&(at, _)| covered(at) == Some(&[0; 8])),
                "has a misplaced address",
            );
        }
        let types = &self.program.types.table;
        for (id, ty) in types.iter() {
            self.place = id.to_string();
            let is_unqualified =
                types.get(ty.unqualified).is_some_and(|it| it.unqualified == ty.unqualified && !it.is_const);
            self.require(is_unqualified, "has no unqualified form");
            self.require(
                types.get(ty.canonical).is_some_and(|it| it.canonical == ty.canonical),
                "has no canonical form",
            );
        }
    }
}
