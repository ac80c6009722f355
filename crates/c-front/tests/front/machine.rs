//! Just enough of an interpreter to run the tests' functions: flat memory, no globals, and calls that the test answers.

use cranelift_entity::EntityRef;
use vouchsafe_ir::{ConstId, Constant, CounterSum, EdgeId, FunctionId, Inst, Mark, Operand, Pc, Program};

#[derive(Default)]
pub struct Run {
    pub result: u64,
    pub marks: Vec<Mark>,
    /// Each instruction, as often as it ran.
    pub executed: Vec<Pc>,
    counters: Vec<i64>,
}

impl Run {
    fn count(&self, sum: &CounterSum) -> i64 {
        sum.iter().map(|&(counter, factor)| self.counters[counter as usize] * i64::from(factor)).sum()
    }

    /// The edges that were taken must say what llvm-cov would work out from the counters.
    pub fn assert_marks_match_counters(&self, program: &Program, function: FunctionId) {
        let times = |mark: Mark| self.marks.iter().filter(|&&taken| taken == mark).count() as i64;
        let edges = program.decisions.edges.values().filter(|edge| edge.function == function);
        let marked: Vec<_> = edges.flat_map(|edge| &edge.marks).copied().collect();
        let context = program.display_function(function);
        for (decision, details) in program.decisions.decisions.iter().filter(|(_, it)| it.function == function) {
            for (index, condition) in (0..).zip(&details.conditions) {
                // Where clang folds a whole decision away, llvm-cov still subtracts its way to a count.
                if !marked.contains(&Mark::Condition { decision, index, value: true }) {
                    continue;
                }
                let taken = [false, true].map(|value| times(Mark::Condition { decision, index, value }));
                assert_eq!(
                    taken,
                    condition.counts.each_ref().map(|sum| self.count(sum)),
                    "{decision}.c{index} of {context}"
                );
            }
        }
        for (id, arm) in program.decisions.arms.iter().filter(|(_, it)| it.function == function) {
            assert_eq!(times(Mark::Arm(id)), self.count(&arm.count), "{id} of {context}");
        }
    }
}

pub fn run(program: &Program, function: FunctionId, args: &[u64], answer: impl Fn(&str, &[u64]) -> u64) -> Run {
    let body = program.functions[function].body.as_ref().unwrap();
    let mut run = Run { counters: vec![0; body.counters as usize], ..Run::default() };
    let mut registers = args.to_vec();
    registers.resize(body.registers as usize, 0xdead);
    let (mut memory, mut pc) = (vec![0u8; 16], 0);
    loop {
        let constant = |operand: Operand| program.constants[ConstId::new(operand.index())];
        let get = |operand: Operand| match operand.is_constant().then(|| constant(operand)) {
            None => registers[operand.index()],
            Some(Constant::Word(word)) => word,
            Some(_) => 0,
        };
        let mut take = |first: EdgeId, arm: usize, targets: &[u32]| {
            run.marks.extend(&program.decisions.edges[EdgeId::new(first.index() + arm)].marks);
            targets[arm]
        };
        let inst = body.insts[pc as usize];
        run.executed.push(pc);
        pc += 1;
        match inst {
            Inst::Copy { dst, src } => registers[dst as usize] = get(src),
            Inst::Binary { op, bits, dst, a, b } | Inst::NoOverflow { op, bits, dst, a, b } => {
                registers[dst as usize] = op.apply(bits, get(a), get(b));
            }
            Inst::Relate { op, dst, a, b } => registers[dst as usize] = op.apply(64, get(a), get(b)),
            Inst::Unary { op, from, to, dst, a } => registers[dst as usize] = op.apply(from, to, get(a)),
            Inst::Select { dst, condition, then, otherwise, .. } => {
                registers[dst as usize] = get(if get(condition) == 1 { then } else { otherwise });
            }
            Inst::Offset { dst, base, index, scale, .. } => {
                registers[dst as usize] = get(base).wrapping_add(get(index).wrapping_mul(scale.into()));
            }
            Inst::Member { dst, base, offset, .. } => registers[dst as usize] = get(base) + u64::from(offset),
            Inst::Alloca { dst, size, .. } => {
                let start = memory.len();
                memory.resize(start + get(size) as usize, 0);
                registers[dst as usize] = start as u64;
            }
            Inst::Load { dst, address, size, .. } => {
                let bytes = &memory[get(address) as usize..][..size.into()];
                registers[dst as usize] = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            }
            Inst::Store { value, address, size, .. } => {
                memory[get(address) as usize..][..size.into()]
                    .copy_from_slice(&get(value).to_le_bytes()[..size.into()]);
            }
            Inst::Jump { target } => pc = target,
            Inst::Branch { condition, edge, targets } => pc = take(edge, get(condition) as usize, &targets),
            Inst::Switch { value, table, .. } => {
                let table = &body.switches[table as usize];
                let arm = table.cases.iter().find(|case| case.0 == get(value)).map_or(0, |case| case.1);
                pc = take(table.first_edge, arm as usize, &table.targets);
            }
            Inst::Count { counter } => run.counters[counter as usize] += 1,
            Inst::Barrier => {}
            Inst::Check { ok, trap } => assert_eq!(get(ok), 1, "{trap:?}"),
            Inst::Call { call } => {
                let call = &body.calls[call as usize];
                let Constant::Function(callee) = constant(call.callee) else { panic!("an indirect call") };
                let args: Vec<_> = call.args.iter().map(|&(arg, _)| get(arg)).collect();
                let result = answer(&program.functions[callee].name, &args);
                call.results.iter().for_each(|&(dst, _)| registers[dst as usize] = result);
            }
            Inst::Return { values, .. } => return Run { result: get(values[0]), ..run },
            _ => panic!("cannot run {inst:?} in {}", program.display_function(function)),
        }
    }
}
