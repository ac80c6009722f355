//! Writes part of a run's graph as an SMT-LIB script.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::invert::entries;
use crate::{BinOp, Domain, Graph, Op, Term, UnOp, Value, Var, Variables, mask};

/// A table with more entries is read at the address that the run used.
const LARGEST_TABLE: usize = 512;
/// How far the solver may move a pointer within its object.
const POINTER_REACH: u64 = 4096;

/// A word.
pub fn literal(word: u64, bits: u8) -> String {
    format!("(_ bv{word} {bits})")
}

fn float_sort(bits: u8) -> &'static str {
    if bits == 32 { "8 24" } else { "11 53" }
}

/// The float that a word encodes.
pub fn as_float(word: &str, bits: u8) -> String {
    format!("((_ to_fp {}) {word})", float_sort(bits))
}

fn as_bit(test: String) -> String {
    format!("(ite {test} #b1 #b0)")
}

fn resize(word: &str, from: u8, to: u8, extension: &str) -> String {
    if to < from {
        format!("((_ extract {} 0) {word})", to - 1)
    } else {
        format!("((_ {extension} {}) {word})", to - from)
    }
}

/// Whether `a op b` differs when computed with room to spare.
fn overflows(op: &str, extension: &str, bits: u8, a: &str, b: &str) -> String {
    let wider = if op == "bvmul" { 2 * bits } else { bits + 1 };
    let widen = |word: &str| resize(word, bits, wider, extension);
    format!("(distinct ({op} {} {}) {})", widen(a), widen(b), widen(&format!("({op} {a} {b})")))
}

/// An expression: a word, or a float that has to be turned into one.
pub enum Formula {
    Word(String),
    Float(String),
}

/// `a op b` on words of `bits` bits.
pub fn binary_formula(op: BinOp, bits: u8, a: &str, b: &str) -> Formula {
    use BinOp::*;
    let plain = |name: &str| format!("({name} {a} {b})");
    let float = |name: &str| format!("({name} {} {})", as_float(a, bits), as_float(b, bits));
    Formula::Word(match op {
        Add => plain("bvadd"),
        Sub => plain("bvsub"),
        Mul => plain("bvmul"),
        UDiv => plain("bvudiv"),
        SDiv => plain("bvsdiv"),
        URem => plain("bvurem"),
        SRem => plain("bvsrem"),
        And => plain("bvand"),
        Or => plain("bvor"),
        Xor => plain("bvxor"),
        Shl => plain("bvshl"),
        LShr => plain("bvlshr"),
        AShr => plain("bvashr"),
        Eq => as_bit(plain("=")),
        Ne => as_bit(plain("distinct")),
        ULt => as_bit(plain("bvult")),
        ULe => as_bit(plain("bvule")),
        SLt => as_bit(plain("bvslt")),
        SLe => as_bit(plain("bvsle")),
        SAddOverflows => as_bit(overflows("bvadd", "sign_extend", bits, a, b)),
        SSubOverflows => as_bit(overflows("bvsub", "sign_extend", bits, a, b)),
        SMulOverflows => as_bit(overflows("bvmul", "sign_extend", bits, a, b)),
        UMulOverflows => as_bit(overflows("bvmul", "zero_extend", bits, a, b)),
        FEq => as_bit(float("fp.eq")),
        FLt => as_bit(float("fp.lt")),
        FLe => as_bit(float("fp.leq")),
        FAdd => return Formula::Float(float("fp.add RNE")),
        FSub => return Formula::Float(float("fp.sub RNE")),
        FMul => return Formula::Float(float("fp.mul RNE")),
        FDiv => return Formula::Float(float("fp.div RNE")),
    })
}

/// `op a`, from `from` bits to `to` bits.
pub fn unary_formula(op: UnOp, from: u8, to: u8, a: &str) -> Formula {
    let bit = |index: u8| format!("((_ extract {index} {index}) {a})");
    let first_one = |order: &mut dyn Iterator<Item = (u8, u8)>| {
        order.fold(literal(from.into(), to), |rest, (index, count)| {
            format!("(ite (= {} #b1) {} {rest})", bit(index), literal(count.into(), to))
        })
    };
    let sort = float_sort(to);
    Formula::Word(match op {
        UnOp::Resize => resize(a, from, to, "zero_extend"),
        UnOp::SignExtend => resize(a, from, to, "sign_extend"),
        UnOp::ByteSwap => (0..from / 8)
            .map(|byte| format!("((_ extract {} {}) {a})", 8 * byte + 7, 8 * byte))
            .reduce(|high, low| format!("(concat {high} {low})"))
            .unwrap_or_default(),
        UnOp::CountOnes => (0..from)
            .fold(literal(0, to), |sum, index| format!("(bvadd {sum} {})", resize(&bit(index), 1, to, "zero_extend"))),
        UnOp::LeadingZeros => first_one(&mut (0..from).map(|index| (index, from - 1 - index))),
        UnOp::TrailingZeros => first_one(&mut (0..from).rev().map(|index| (index, index))),
        UnOp::FloatToSigned => format!("((_ fp.to_sbv {to}) RTZ {})", as_float(a, from)),
        UnOp::FloatToUnsigned => format!("((_ fp.to_ubv {to}) RTZ {})", as_float(a, from)),
        UnOp::FloatResize => return Formula::Float(format!("((_ to_fp {sort}) RNE {})", as_float(a, from))),
        UnOp::SignedToFloat => return Formula::Float(format!("((_ to_fp {sort}) RNE {a})")),
        UnOp::UnsignedToFloat => return Formula::Float(format!("((_ to_fp_unsigned {sort}) RNE {a})")),
    })
}

/// A script in the making. Terms that depend on no free input stand as the words that the run gave them.
pub(crate) struct Script<'a> {
    graph: &'a Graph,
    variables: &'a dyn Variables,
    /// For each term, whether it depends on a free input.
    moves: Vec<bool>,
    written: FxHashSet<u32>,
    pub declared: FxHashMap<Var, u8>,
    pub text: String,
    /// A rough count of the gates that the solver will build.
    pub weight: u64,
}

impl<'a> Script<'a> {
    pub fn new(graph: &'a Graph, variables: &'a dyn Variables, free: &FxHashSet<Var>) -> Self {
        let mut moves = vec![false; graph.size()];
        for index in 1..graph.size() {
            let value = graph.value(index as u32);
            let term = graph.term(value);
            moves[index] = match term.op {
                Op::Var => graph.as_var(value).is_some_and(|var| free.contains(&var)),
                // A product of floats takes the solver seconds; the concrete search is better at those.
                Op::Text(_) | Op::String(_) | Op::Opaque | Op::Binary(BinOp::FMul | BinOp::FDiv) => false,
                _ => graph.operands(term).any(|operand| moves[operand.term as usize]),
            };
        }
        Self {
            graph,
            variables,
            moves,
            written: Default::default(),
            declared: Default::default(),
            text: String::new(),
            weight: 0,
        }
    }

    pub fn moves(&self, value: Value) -> bool {
        self.moves[value.term as usize]
    }

    pub fn assert(&mut self, formula: &str) {
        let _ = writeln!(self.text, "(assert {formula})");
    }

    /// Defines the value and all that it needs, and gives its name.
    pub fn define(&mut self, value: Value, bits: u8) -> String {
        let (mut needed, mut pending) = (Vec::new(), vec![value]);
        while let Some(value) = pending.pop() {
            if self.moves(value) && self.written.insert(value.term) {
                needed.push(value.term);
                let term = self.graph.term(value);
                pending.extend(self.graph.operands(term).filter(|_| term.op != Op::Var));
            }
        }
        needed.sort_unstable();
        needed.into_iter().for_each(|term| self.write(term));
        self.name(value, bits)
    }

    fn name(&self, value: Value, bits: u8) -> String {
        if self.moves(value) { format!("t{}", value.term) } else { literal(value.word, bits) }
    }

    fn write(&mut self, index: u32) {
        let value = self.graph.value(index);
        let term = self.graph.term(value);
        let Term { bits, from, .. } = *term;
        let (a, b) = (self.name(term.a, from), self.name(term.b, from));
        self.weight += u64::from(from);
        let formula = match term.op {
            Op::Var => Formula::Word(self.declare(Var::from_u32(term.a.word as u32), term)),
            Op::Binary(op) | Op::Exact(op) => {
                self.constrain_operands(op, term, &a, &b);
                binary_formula(op, from, &a, &b)
            }
            Op::Unary(op) => unary_formula(op, from, bits, &a),
            Op::Select => {
                let arms = self.graph.list(term);
                Formula::Word(format!("(ite (= {a} #b1) {} {})", self.name(arms[1], bits), self.name(arms[0], bits)))
            }
            Op::Table => Formula::Word(self.lookup(term, &a)),
            Op::Text(_) | Op::String(_) | Op::Opaque => Formula::Word(literal(term.word, bits)),
        };
        let _ = writeln!(self.text, "(declare-const t{index} (_ BitVec {bits}))");
        match formula {
            Formula::Word(word) => self.assert(&format!("(= t{index} {word})")),
            Formula::Float(float) => {
                self.weight += 4000;
                self.assert(&format!("(= {} {float})", as_float(&format!("t{index}"), bits)));
            }
        }
    }

    /// Keeps the solver from answers that C leaves undefined.
    fn constrain_operands(&mut self, op: BinOp, term: &Term, a: &str, b: &str) {
        let bits = term.from;
        let is_division = matches!(op, BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem);
        if is_division {
            self.assert(&format!("(distinct {b} {})", literal(0, bits)));
        }
        if is_division || (op == BinOp::Mul && self.moves(term.a) && self.moves(term.b)) {
            self.weight += u64::from(bits) * u64::from(bits);
        }
        if let (Op::Exact(_), Some(test)) = (term.op, op.overflow_test())
            && let Formula::Word(overflows) = binary_formula(test, bits, a, b)
        {
            self.assert(&format!("(= {overflows} #b0)"));
        }
    }

    fn lookup(&mut self, term: &Term, address: &str) -> String {
        let rows: Vec<_> = entries(self.graph, self.variables, term).take(LARGEST_TABLE + 1).collect();
        let rows = if rows.len() > LARGEST_TABLE { vec![(term.a.word, term.word)] } else { rows };
        let (first, last) = (rows[0].0, rows[rows.len() - 1].0);
        self.assert(&format!("(and (bvule {} {address}) (bvule {address} {}))", literal(first, 64), literal(last, 64)));
        self.weight += 16 * rows.len() as u64;
        let mut text = String::new();
        let changes = rows.chunk_by(|one, next| one.1 == next.1).map(|run| run[run.len() - 1]);
        let depth = changes
            .map(|(until, word)| {
                write!(text, "(ite (bvule {address} {}) {} ", literal(until, 64), literal(word, term.bits))
            })
            .count();
        text + &literal(0, term.bits) + &")".repeat(depth)
    }

    fn declare(&mut self, var: Var, term: &Term) -> String {
        let (name, bits) = (var.to_string(), term.bits);
        if self.declared.insert(var, bits).is_none() {
            let _ = writeln!(self.text, "(declare-const {name} (_ BitVec {bits}))");
            let between = |low, high| {
                format!("(and (bvule {} {name}) (bvule {name} {}))", literal(low, bits), literal(high, bits))
            };
            let range = match self.variables.domain(var) {
                Domain::Bits { allowed, .. } => {
                    format!("(= (bvand {name} {}) {})", literal(!allowed & mask(bits), bits), literal(0, bits))
                }
                Domain::Count { most } => between(0, most),
                Domain::OneOf(words) => {
                    format!(
                        "(or false {})",
                        words.iter().map(|&word| format!("(= {name} {})", literal(word, bits))).collect::<String>()
                    )
                }
                Domain::Pointer if (POINTER_REACH..u64::MAX - POINTER_REACH).contains(&term.word) => {
                    between(term.word - POINTER_REACH, term.word + POINTER_REACH)
                }
                Domain::Pointer | Domain::String => between(term.word, term.word),
                Domain::Float { .. } => "true".to_owned(),
            };
            self.assert(&range);
        }
        name
    }
}
