//! Builds the model of a function, block by block, with small callees inlined.

mod calls;
mod constants;
mod instructions;
mod memory;
mod overlap;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::{BinOp, Body, Constant, EdgeId, FunctionId, Inst, Operand, Pc, Program, Reg, SWITCH};

pub(crate) use calls::obstacle_in;
pub(crate) use memory::Memories;

use crate::Precondition;
use crate::blocks::{Blocks, Head};
use crate::model::{Fact, Ground, Hazard, LinkId, Loop, Model, NodeId, Recurrence};
use crate::terms::{Symbol, Term};

/// Where a run is, and what it holds there.
#[derive(Clone)]
struct State {
    node: NodeId,
    /// `None` for an uninitialised one.
    registers: Vec<Option<Term>>,
    memory: usize,
}

/// One activation of a function.
struct Frame<'p> {
    body: &'p Body,
    blocks: Rc<Blocks>,
    is_subject: bool,
    /// For each block, the links that lead to it so far.
    arrivals: Vec<Vec<(LinkId, State)>>,
    /// For each loop's head, the loop and its looping registers.
    loops: FxHashMap<usize, (usize, Vec<(Reg, Term)>)>,
    returns: Vec<(LinkId, State)>,
    current: usize,
}

struct Encoder<'p> {
    program: &'p Program,
    model: Model,
    /// The function whose goals are in question, if it is not the one that the model starts in.
    called_subject: Option<FunctionId>,
    /// In a source with mutants, whose own goals are of no interest.
    switch: Option<FunctionId>,
    errno: Option<Term>,
    constant_externs: FxHashSet<Term>,
    /// What they hold, by address and size.
    linked: FxHashMap<(Term, u8), Term>,
    blocks: FxHashMap<FunctionId, Rc<Blocks>>,
    addresses: FxHashMap<Constant, Term>,
    tables: FxHashMap<(vouchsafe_ir::GlobalId, u64, u64, u8), u32>,
    stack: Vec<FunctionId>,
    /// How many more instructions may be inlined.
    room: usize,
}

/// The model of the runs of `entry` that meet the preconditions. The subject is `entry`, or a function that it calls.
pub(crate) fn encode(
    program: &Program,
    entry: FunctionId,
    subject: Option<FunctionId>,
    preconditions: &[Precondition],
) -> Model {
    let mut encoder = Encoder {
        program,
        model: Model::default(),
        called_subject: subject,
        switch: program.functions.iter().find(|(_, function)| function.name == SWITCH).map(|(id, _)| id),
        errno: None,
        constant_externs: FxHashSet::default(),
        linked: FxHashMap::default(),
        blocks: FxHashMap::default(),
        addresses: FxHashMap::default(),
        tables: FxHashMap::default(),
        stack: Vec::new(),
        room: calls::ROOM,
    };
    let node = encoder.model.add_node(Vec::new());
    let params = program.functions[entry].body.iter().flat_map(|body| &body.params);
    let args: Vec<Term> = params.map(|slot| encoder.model.terms.symbol(Symbol::Param, slot.bits, node)).collect();
    let mut state = State { node, registers: Vec::new(), memory: encoder.model.memories.unknown(node) };
    for (number, precondition) in preconditions.iter().enumerate() {
        encoder.assume(&mut state, precondition.predicate, &args, number);
    }
    encoder.model.assumed = state.node;
    encoder.activate(entry, &state, &args, subject.is_none());
    encoder.model
}

impl<'p> Encoder<'p> {
    /// The state in which the function returns, with its results for registers; `None` if it never does.
    fn activate(&mut self, function: FunctionId, caller: &State, args: &[Term], is_subject: bool) -> Option<State> {
        let body = self.program.functions[function].body.as_ref()?;
        let blocks = self.blocks.entry(function).or_insert_with(|| Rc::new(Blocks::of(self.program, body))).clone();
        let arrivals = vec![Vec::new(); blocks.list.len()];
        let mut frame = Frame {
            body,
            blocks: blocks.clone(),
            is_subject,
            arrivals,
            loops: FxHashMap::default(),
            returns: Vec::new(),
            current: 0,
        };
        let mut registers: Vec<_> = args.iter().copied().map(Some).collect();
        registers.resize(body.registers as usize, None);
        frame.arrivals[0].push((self.model.add_link(caller.node, None, None), State { registers, ..caller.clone() }));

        self.stack.push(function);
        let caller_line = self.model.terms.line;
        for (index, block) in blocks.list.iter().enumerate() {
            frame.current = index;
            // The line of a callee's code says more than that of its call, if it is in this file.
            let line_of = |pc: Pc| Some(body.lines[pc as usize]).filter(|&line| line != 0);
            self.model.terms.line = block.insts.clone().find_map(line_of).unwrap_or(caller_line);
            let Some(mut state) = self.enter(&mut frame) else { continue };
            let goes_on = block.insts.clone().all(|pc| {
                self.model.terms.line = line_of(pc).unwrap_or(self.model.terms.line);
                self.step(&mut frame, &mut state, pc)
            });
            if goes_on {
                self.leave(&mut frame, &state, block.insts.end, None, None);
            }
        }
        self.stack.pop();
        self.model.terms.line = caller_line;
        self.merge(frame.returns, 0..body.results.len() as Reg)
    }

    /// The state at the start of the current block.
    fn enter(&mut self, frame: &mut Frame) -> Option<State> {
        let (block, arrivals) = (&frame.blocks.list[frame.current], std::mem::take(&mut frame.arrivals[frame.current]));
        match &block.head {
            None => self.merge(arrivals, block.live.iter().copied()),
            Some(Head::Restart) => {
                self.model.has_restarts = true;
                let node = self.model.add_node(Vec::new());
                Some(State {
                    node,
                    registers: vec![None; frame.body.registers as usize],
                    memory: self.model.memories.unknown(node),
                })
            }
            Some(Head::Loop(written)) => {
                let mut state = self.merge(arrivals, block.live.iter().copied())?;
                let (way_in, of_loop) = (self.model.add_link(state.node, None, None), self.model.loops.len());
                state.node = self.model.add_node(vec![way_in]);
                self.model.loops.push(Loop {
                    head: state.node,
                    last: state.node,
                    line: self.model.terms.line,
                    turns: Vec::new(),
                });
                let mut looping = Vec::new();
                for &reg in written.intersection(&block.live) {
                    let symbol = self.model.terms.symbol(Symbol::Looping, 64, state.node);
                    let first = state.registers[reg as usize].replace(symbol);
                    self.model.recurrences.insert(symbol, Recurrence { of_loop, first, next: Vec::new() });
                    looping.push((reg, symbol));
                }
                state.memory = self.model.memories.looping(of_loop, state.memory);
                frame.loops.insert(frame.current, (of_loop, looping));
                Some(state)
            }
        }
    }

    /// A new node that these links lead into.
    fn merge(&mut self, arrivals: Vec<(LinkId, State)>, live: impl Iterator<Item = Reg>) -> Option<State> {
        let mut registers = vec![None; arrivals.first()?.1.registers.len()];
        let node = self.model.add_node(arrivals.iter().map(|arrival| arrival.0).collect());
        for reg in live {
            let values: Vec<_> = arrivals.iter().map(|(link, state)| (*link, state.registers[reg as usize])).collect();
            registers[reg as usize] = self.model.join(node, &values, node);
        }
        let memory =
            self.model.memories.joined(node, arrivals.iter().map(|(link, state)| (*link, state.memory)).collect());
        Some(State { node, registers, memory })
    }

    /// Goes on at `target` where the condition holds.
    fn leave(&mut self, frame: &mut Frame, state: &State, target: Pc, condition: Option<Term>, edge: Option<EdgeId>) {
        // The subject keeps such a link, so that a proof can show why nothing behind it is reached.
        if (!frame.is_subject || self.switch.is_some())
            && condition.is_some_and(|it| self.model.terms.as_word(it) == Some(0))
        {
            return;
        }
        let (link, block) = (self.model.add_link(state.node, condition, edge), frame.blocks.at(target));
        if let Some(edge) = edge.filter(|_| frame.is_subject) {
            self.model.subject_links.entry(edge).or_default().push(link);
        }
        if block > frame.current {
            frame.arrivals[block].push((link, state.clone()));
        } else if let Some((of_loop, looping)) = frame.loops.get(&block) {
            let closed = &mut self.model.loops[*of_loop];
            closed.turns.push((link, state.memory));
            closed.last = state.node;
            for (reg, symbol) in looping {
                self.model.recurrences.entry(*symbol).and_modify(|it| it.next.push(state.registers[*reg as usize]));
            }
        }
    }

    /// Encodes an instruction, and says whether the next one follows it.
    fn step(&mut self, frame: &mut Frame<'p>, state: &mut State, pc: Pc) -> bool {
        let body = frame.body;
        match body.insts[pc as usize] {
            Inst::Jump { target } if target == pc + 1 => return true,
            Inst::Jump { target } => self.leave(frame, state, target, None, None),
            Inst::Branch { condition, edge, targets } => {
                let holds = self.read(state, condition, 1);
                let fails = self.model.terms.not(holds);
                self.leave(frame, state, targets[0], Some(fails), Some(edge));
                self.leave(frame, state, targets[1], Some(holds), Some(EdgeId::from_u32(edge.as_u32() + 1)));
            }
            Inst::Switch { value, bits, table } => {
                let (value, table) = (self.read(state, value, bits), &body.switches[table as usize]);
                for (&target, way) in table.targets.iter().zip(0..) {
                    let terms = &mut self.model.terms;
                    let cases = table.cases.iter().filter(|case| if way == 0 { case.1 != 0 } else { case.1 == way });
                    let none = terms.word(0, 1);
                    let is_any = cases.fold(none, |is_any, case| {
                        let is_case = terms.with_word(BinOp::Eq, value, case.0);
                        terms.binary(BinOp::Or, is_case, is_any)
                    });
                    let condition = if way == 0 { terms.not(is_any) } else { is_any };
                    self.leave(
                        frame,
                        state,
                        target,
                        Some(condition),
                        Some(EdgeId::from_u32(table.first_edge.as_u32() + way)),
                    );
                }
            }
            Inst::Return { count, values } => {
                let results = body.results.iter().zip(values).enumerate();
                let registers = results
                    .map(|(index, (slot, value))| (index < count.into()).then(|| self.read(state, value, slot.bits)))
                    .collect();
                frame.returns.push((self.model.add_link(state.node, None, None), State { registers, ..state.clone() }));
            }
            Inst::Call { call } if self.is_switch(&body.calls[call as usize]) => {
                self.probe(state, &body.calls[call as usize], frame.is_subject);
                return true;
            }
            Inst::Call { call } => return self.call(state, &body.calls[call as usize]),
            inst => {
                self.compute(state, inst);
                return !self.program.successors(body, pc).is_empty();
            }
        }
        false
    }

    fn read(&mut self, state: &mut State, operand: Operand, bits: u8) -> Term {
        let value = self.copy(state, operand).unwrap_or_else(|| {
            let any = self.model.terms.symbol(Symbol::Unknown, 64, state.node);
            if !operand.is_constant() {
                state.registers[operand.index()] = Some(any);
            }
            any
        });
        self.model.terms.fit(value, bits)
    }

    /// An operand at whatever width it has; `None` if it is uninitialised.
    fn copy(&mut self, state: &State, operand: Operand) -> Option<Term> {
        match self.program.constant(operand) {
            Some(constant) => self.constant(constant),
            None => state.registers[operand.index()],
        }
    }

    /// Notes what holds unless the current line is undefined.
    fn require(&mut self, state: &State, holds: Term, hazard: Hazard) {
        let facts = &mut self.model.nodes[state.node as usize].facts;
        if self.model.terms.as_word(holds) != Some(1) && facts.iter().rev().take(8).all(|fact| fact.holds != holds) {
            facts.push(Fact { holds, ground: Ground::Defined(hazard), line: self.model.terms.line });
        }
    }
}
