//! What each instruction does.

use cranelift_entity::EntityRef;
use vouchsafe_ir::{BinOp, Body, FunctionId, Inst, Operand, Pc};
use vouchsafe_search::Hint;
use vouchsafe_solve::{Cause, Value, mask, object_of, signed, to_float};

use crate::machine::{Machine, Step};
use crate::{Fault, Referent, Stop};

pub(crate) type Results = [Value; 2];

/// How far apart two operands are: for floats, in units in the last place.
#[inline]
fn distance(op: BinOp, bits: u8, a: u64, b: u64) -> u64 {
    let ordered = |word: u64| {
        let magnitude = (word & mask(bits) >> 1) as i64;
        if to_float(word, bits).is_sign_negative() { -magnitude } else { magnitude }
    };
    match op {
        BinOp::ULt | BinOp::ULe => a.abs_diff(b),
        BinOp::FEq | BinOp::FLt | BinOp::FLe => ordered(a).abs_diff(ordered(b)),
        _ => signed(a, bits).abs_diff(signed(b, bits)),
    }
}

impl<'p> Machine<'p> {
    #[inline(always)]
    pub(crate) fn get(&self, base: usize, operand: Operand) -> Value {
        if operand.is_constant() {
            self.image.constants[operand.index()]
        } else {
            self.registers[base + operand.index()]
        }
    }

    /// Runs the function of the innermost frame, whose registers start at `base`.
    pub(crate) fn interpret(&mut self, function: FunctionId, body: &'p Body, base: usize) -> Step<'p, Results> {
        let (depth, mut pc, mut run_start) = (self.frames.len(), 0, 0);
        let results = self.steps(function, body, base, &mut pc, &mut run_start);
        self.note_run(function, run_start..pc);
        self.frames[depth - 1].pc = pc.saturating_sub(1);
        results
    }

    /// Counts a straight run of instructions.
    #[inline(always)]
    fn note_run(&mut self, function: FunctionId, run: std::ops::Range<Pc>) {
        self.trace.work += run.len() as u64;
        if let Some(record) = self.record.as_mut().filter(|record| !record.is_brief) {
            record.executed.entry(function).or_default().extend(run);
        }
    }

    #[inline(always)]
    fn steps(
        &mut self,
        function: FunctionId,
        body: &'p Body,
        base: usize,
        pc: &mut Pc,
        run_start: &mut Pc,
    ) -> Step<'p, Results> {
        let edge_base = self.edge_base(function);

        macro_rules! jump {
            ($target:expr) => {{
                self.spend(0)?;
                self.note_run(function, *run_start..*pc);
                (*pc, *run_start) = ($target, $target);
                continue;
            }};
        }
        loop {
            let inst = &body.insts[*pc as usize];
            *pc += 1;
            let (dst, value) = match *inst {
                Inst::Copy { dst, src } => (dst, self.get(base, src)),
                Inst::Binary { op, bits, dst, a, b } => {
                    let (a, b) = (self.get(base, a), self.get(base, b));
                    if op.is_test() {
                        self.margin = distance(op, bits, a.word, b.word);
                    } else if matches!(op, BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem) {
                        self.check_division(op, bits, a, b)?;
                    }
                    (dst, self.trace.graph.binary(op, bits, a, b))
                }
                Inst::NoOverflow { op, bits, dst, a, b } => {
                    let (a, b) = (self.get(base, a), self.get(base, b));
                    if let Some(test) = op.overflow_test()
                        && test.apply(bits, a.word, b.word) == 1
                    {
                        return self.overflow(test, bits, a, b);
                    }
                    (dst, self.trace.graph.exact(op, bits, a, b))
                }
                Inst::Unary { op, from, to, dst, a } => {
                    let a = self.get(base, a);
                    (dst, self.trace.graph.unary(op, from, to, a))
                }
                Inst::Select { bits, dst, condition, then, otherwise } => {
                    let [condition, then, otherwise] = [condition, then, otherwise].map(|it| self.get(base, it));
                    (dst, self.trace.graph.select(bits, condition, then, otherwise))
                }
                Inst::Offset { dst, base: pointer, index, scale, is_unsigned } => {
                    let (pointer, index) = (self.get(base, pointer), self.get(base, index));
                    let wraps = is_unsigned && (index.word as i64) < 0;
                    (dst, if wraps { self.bad_offset(pointer, index) } else { self.offset(pointer, index, scale) }?)
                }
                Inst::Member { dst, base: pointer, offset, align, record } => {
                    (dst, self.member(self.get(base, pointer), offset, align, record)?)
                }
                Inst::Relate { op, dst, a, b } => (dst, self.relate(op, self.get(base, a), self.get(base, b))?),
                Inst::Address { dst, pointer } => (dst, self.expose(self.get(base, pointer))),
                Inst::Pointer { dst, address } => (dst, self.get(base, address)),
                Inst::Load { dst, address, size, align, class, .. } => {
                    (dst, self.load(self.get(base, address), size, align, class)?)
                }
                Inst::Store { value, address, size, align, class } => {
                    self.store(self.get(base, address), self.get(base, value), size, align, class)?;
                    continue;
                }
                Inst::Alloca { dst, size, record } => (dst, self.allocate_local(self.get(base, size), record)?),
                Inst::Jump { target } => {
                    if target < *pc && self.image.functions[function.index()].idle_loops.contains(&(*pc - 1)) {
                        // Go round once, so that the loop's counters are not zero.
                        if *run_start == target {
                            return Err(Stop::Hangs);
                        }
                    }
                    jump!(target)
                }
                Inst::Branch { condition, edge, targets } => {
                    let condition = self.get(base, condition);
                    self.take(condition, edge.as_u32(), condition.word as u32, edge_base)?;
                    jump!(targets[condition.word as usize])
                }
                Inst::Switch { value, table, .. } => {
                    let (value, table) = (self.get(base, value), &body.switches[table as usize]);
                    let way =
                        table.cases.binary_search_by_key(&value.word, |case| case.0).map_or(0, |it| table.cases[it].1);
                    self.margin = 1;
                    self.take(value, table.first_edge.as_u32(), way, edge_base)?;
                    jump!(table.targets[way as usize])
                }
                Inst::Count { counter } => {
                    if let Some(record) = self.record.as_mut().filter(|record| !record.is_brief) {
                        record.counters.entry(function).or_insert_with(|| vec![0; body.counters as usize])
                            [counter as usize] += 1;
                    }
                    continue;
                }
                Inst::Check { ok, trap } => {
                    let ok = self.get(base, ok);
                    if !ok.is_constant() {
                        self.note_pc(*pc - 1);
                    }
                    if !self.decide(0, ok)? {
                        self.trace.hints.push(Hint::Make(ok, 1));
                        return self.fault(Fault::Trap(trap), [ok, Value::default()]);
                    }
                    continue;
                }
                Inst::Call { call } => {
                    self.note_pc(*pc - 1);
                    self.perform(&body.calls[call as usize], base, base + body.registers as usize)?;
                    continue;
                }
                Inst::Return { count, values } => {
                    return Ok([0, 1].map(|it| {
                        if it < count { self.get(base, values[usize::from(it)]) } else { Value::default() }
                    }));
                }
                Inst::VaStart { list } => {
                    self.start_variable_arguments(self.get(base, list))?;
                    continue;
                }
                Inst::Barrier => continue,
                Inst::Unmodelled { what } => return Err(Stop::Unmodelled(&body.unmodelled[what as usize])),
            };
            self.registers[base + dst as usize] = value;
        }
    }

    #[inline]
    fn note_pc(&mut self, pc: Pc) {
        if let Some(frame) = self.frames.last_mut() {
            frame.pc = pc;
        }
    }

    #[cold]
    fn overflow<T>(&mut self, test: BinOp, bits: u8, a: Value, b: Value) -> Step<'p, T> {
        let overflows = self.op(test, bits, a, b);
        self.require_known(overflows)?;
        self.trace.hints.push(Hint::Make(overflows, 0));
        self.fault(Fault::Overflow, [a, b])
    }

    #[inline]
    fn check_division(&mut self, op: BinOp, bits: u8, a: Value, b: Value) -> Step<'p> {
        self.require_known(b)?;
        if b.word == 0 {
            self.hint(BinOp::Ne, bits, b, 0);
            return self.fault(Fault::DivisionByZero, [b, Value::default()]);
        }
        if matches!(op, BinOp::SDiv | BinOp::SRem) && b.word == mask(bits) && a.word == 1 << (bits - 1) {
            self.hint(BinOp::Eq, bits, b, 1);
            self.hint(BinOp::Ne, bits, a, a.word);
            return self.fault(Fault::Overflow, [a, b]);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn offset(&mut self, pointer: Value, index: Value, scale: u32) -> Step<'p, Value> {
        self.require_known(index)?;
        let bytes = if scale == 1 { index } else { self.op(BinOp::Mul, 64, index, u64::from(scale)) };
        if bytes == Value::constant(0) {
            return Ok(pointer);
        }
        let moved = self.op(BinOp::Add, 64, pointer, bytes);
        let is_near = (index.word as i64).unsigned_abs() < 1 << 31 && object_of(moved.word) == object_of(pointer.word);
        if (pointer.word == 0 && bytes.word != 0) || !is_near {
            return self.bad_offset(pointer, index);
        }
        let is_new_address = pointer.is_constant() && !moved.is_constant() && object_of(moved.word) != 0;
        Ok(if is_new_address { self.graph().mark_address(moved) } else { moved })
    }

    #[cold]
    fn bad_offset(&mut self, pointer: Value, index: Value) -> Step<'p, Value> {
        if pointer.word == 0 {
            return self.null_use(pointer);
        }
        self.require_known(index)?;
        self.hint(BinOp::ULe, 64, index, 2);
        self.hint(BinOp::ULe, 64, index, 200);
        // An input buffer could be that large, only not in a test.
        if matches!(self.image.referent(object_of(pointer.word)), Referent::Input(_)) {
            return Err(Stop::Implausible);
        }
        self.fault(Fault::OutOfBounds, [index, Value::default()])
    }

    fn relate(&mut self, op: BinOp, a: Value, b: Value) -> Step<'p, Value> {
        if object_of(a.word) != object_of(b.word) {
            // Mostly the end should move to the start's object, and the end is read later.
            let first_input = |this: &Self, value| this.pointer_input(value).map_or(0, |it| it.term);
            let (early, late) = if first_input(self, a) < first_input(self, b) { (a, b) } else { (b, a) };
            for (moved, anchor) in [(late, early), (early, late)] {
                if anchor.word != 0 {
                    self.trace.hints.push(Hint::Make(moved, anchor.word));
                } else {
                    self.suggest_object(anchor);
                }
            }
            return self.fault(Fault::UnrelatedPointers, [a, b]);
        }
        self.margin = a.word.abs_diff(b.word);
        Ok(self.op(op, 64, a, b))
    }

    /// A pointer as an integer.
    fn expose(&mut self, pointer: Value) -> Value {
        if object_of(pointer.word) == 0 || pointer.word == u64::MAX {
            return pointer;
        }
        self.require_alignment(pointer);
        self.has_exposed_address = true;
        if self.trace.graph.term(pointer).cause == Cause::None { self.graph().mark_address(pointer) } else { pointer }
    }
}
