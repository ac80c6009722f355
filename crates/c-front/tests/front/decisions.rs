//! Decisions must be those of the source, and their marks must agree with llvm-cov's counts.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::process::Command;

use fastrand::Rng;
use vouchsafe_c_front::Error;
use vouchsafe_ir::{DecisionId, MAX_CONDITIONS, Mark, Next, Program};

use crate::{File, fixture, function, machine, output};

const INPUTS: u64 = 6;

enum Expr {
    Input(u64),
    Constant(bool),
    Not(Box<Expr>),
    /// `true` for `||`.
    Logical(bool, Box<[Expr; 2]>),
    Choice(Box<[Expr; 3]>),
    Call(Box<Expr>),
}

/// The values of the conditions that a decision evaluated, and its own.
type Evaluation = (Vec<bool>, bool);

impl Expr {
    fn random(rng: &mut Rng, depth: u32) -> Self {
        let kind = if depth == 0 { rng.u32(..5) } else { rng.u32(3..20) };
        let is_or = rng.bool();
        let mut part = || Self::random(rng, depth - 1);
        match kind {
            0..4 => Self::Input(rng.u64(..INPUTS)),
            4 => Self::Constant(is_or),
            5..8 => Self::Not(part().into()),
            8..10 => Self::Choice([part(), part(), part()].into()),
            10 => Self::Call(part().into()),
            _ => Self::Logical(is_or, [part(), part()].into()),
        }
    }

    fn is_logical(&self) -> bool {
        matches!(self, Self::Logical(..)) || matches!(self, Self::Not(inner) if inner.is_logical())
    }

    fn constant(&self) -> Option<bool> {
        match self {
            Self::Input(_) | Self::Call(_) => None,
            Self::Constant(value) => Some(*value),
            Self::Not(inner) => inner.constant().map(|value| !value),
            Self::Logical(is_or, parts) if parts[0].constant()? == *is_or => Some(*is_or),
            Self::Logical(_, parts) => parts[1].constant(),
            Self::Choice(parts) => parts[if parts[0].constant()? { 1 } else { 2 }].constant(),
        }
    }

    fn value(&self, inputs: u64, done: &mut Vec<Evaluation>) -> bool {
        match self {
            _ if self.is_logical() => self.decide(inputs, done),
            Self::Input(bit) => inputs >> bit & 1 == 1,
            Self::Constant(value) => *value,
            Self::Not(inner) => !inner.value(inputs, done),
            Self::Choice(parts) => parts[if parts[0].decide(inputs, done) { 1 } else { 2 }].value(inputs, done),
            Self::Call(inner) => inner.value(inputs, done),
            Self::Logical(..) => unreachable!(),
        }
    }

    fn decide(&self, inputs: u64, done: &mut Vec<Evaluation>) -> bool {
        let mut conditions = Vec::new();
        let value = self.operand(inputs, &mut conditions, done);
        done.extend((!conditions.is_empty()).then_some((conditions, value)));
        value
    }

    fn operand(&self, inputs: u64, conditions: &mut Vec<bool>, done: &mut Vec<Evaluation>) -> bool {
        match self {
            Self::Not(inner) if inner.is_logical() => !inner.operand(inputs, conditions, done),
            Self::Logical(is_or, parts) if parts[0].operand(inputs, conditions, done) == *is_or => *is_or,
            Self::Logical(_, parts) => parts[1].operand(inputs, conditions, done),
            _ => {
                let value = self.value(inputs, done);
                conditions.extend(self.constant().is_none().then_some(value));
                value
            }
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(bit) => write!(f, "input({bit})"),
            Self::Constant(value) => write!(f, "{}", u8::from(*value)),
            Self::Not(inner) => write!(f, "!{inner}"),
            Self::Logical(is_or, parts) => {
                write!(f, "({} {} {})", parts[0], if *is_or { "||" } else { "&&" }, parts[1])
            }
            Self::Choice(parts) => write!(f, "({} ? {} : {})", parts[0], parts[1], parts[2]),
            Self::Call(inner) => write!(f, "same({inner})"),
        }
    }
}

/// Follows the `next` graphs with a stack of open decisions.
fn evaluations(program: &Program, marks: &[Mark], context: &str) -> Vec<(DecisionId, Evaluation)> {
    let (mut open, mut done) = (Vec::new(), Vec::new());
    for &mark in marks {
        let Mark::Condition { decision, index, value } = mark else { continue };
        let (awaited, mut values) =
            if index == 0 { ((decision, 0), Vec::new()) } else { open.pop().unwrap_or(((decision, 0), Vec::new())) };
        assert_eq!(awaited, (decision, index), "{context}");
        values.push(value);
        match program.decisions.decisions[decision].conditions[usize::from(index)].next[usize::from(value)] {
            Next::Condition(next) => open.push(((decision, next), values)),
            Next::Outcome(outcome) => done.push((decision, (values, outcome))),
        }
    }
    assert!(open.is_empty(), "{context}");
    done
}

/// Each returns the truth of `E`, with whether `E` is a decision there even without an operator.
const CONTEXTS: [(&str, bool); 7] = [
    ("if (E) return 1; return 0;", true),
    ("int kept = E; return kept;", false),
    ("while (E) return 1; return 0;", true),
    ("for (; E;) return 1; return 0;", true),
    ("int n = 0; do { switch (n++) { case 1: return 1; } } while (E); return 0;", true),
    ("return E ? 1 : 0;", true),
    ("return E ? same(1) : same(0);", true),
];

#[test]
fn random_expressions_decide_as_brute_force_does() {
    let count = std::env::var("VOUCHSAFE_TEST_EXPRESSIONS").map_or(700, |count| count.parse().unwrap());
    let mut rng = Rng::with_seed(1);
    let cases: Vec<_> =
        (0..count).map(|index| (Expr::random(&mut rng, 1 + index % 5), rng.choice(CONTEXTS).unwrap())).collect();
    let bodies: Vec<_> = cases.iter().map(|(expr, (context, _))| context.replace('E', &expr.to_string())).collect();
    let functions: String =
        bodies.iter().enumerate().map(|(index, body)| format!("int f{index}(void) {{ {body} }}\n")).collect();
    let program = File::new(format!("int input(int), same(int);\n{functions}")).program();

    for (index, ((expr, (_, is_tested)), body)) in cases.iter().zip(&bodies).enumerate() {
        let id = function(&program, &format!("f{index}"));
        let mut is_negated = BTreeMap::new();
        for inputs in 0..1 << INPUTS {
            let run = machine::run(
                &program,
                id,
                &[],
                |name, args| if name == "same" { args[0] } else { inputs >> args[0] & 1 },
            );
            let mut expected = Vec::new();
            let value = if *is_tested { expr.decide(inputs, &mut expected) } else { expr.value(inputs, &mut expected) };
            assert_eq!(run.result, u64::from(value), "{body}");
            let found = evaluations(&program, &run.marks, body);
            assert_eq!(found.len(), expected.len(), "{body}\n{}", program.display_function(id));
            for ((decision, (values, outcome)), (expected_values, expected_outcome)) in found.into_iter().zip(expected)
            {
                assert_eq!(values, expected_values, "{body}");
                let differs = outcome != expected_outcome;
                assert_eq!(*is_negated.entry(decision).or_insert(differs), differs, "{body}");
                assert!(!differs || body.contains('!'), "{body}");
            }
            run.assert_marks_match_counters(&program, id);
        }
    }
}

#[test]
fn marks_match_counters_in_every_kind_of_statement() {
    let program = File::new(fixture("statements.c")).program();
    for (id, _) in program.functions.iter().filter(|(_, function)| function.body.is_some()) {
        for args in [0, 1, 2, 3, 4, 6, 150, 2000].into_iter().flat_map(|a| [0, 1, 5].map(|b| [a, b])) {
            let run = machine::run(&program, id, &args, |_, args| args[0]);
            evaluations(&program, &run.marks, &program.functions[id].name);
            run.assert_marks_match_counters(&program, id);
        }
    }
}

#[test]
fn statements_match_their_snapshot() {
    let program = File::new(fixture("statements.c")).program();
    let functions = program.functions.iter().filter(|(_, function)| function.body.is_some());
    let text: String = functions.map(|(id, it)| format!("{}\n{}", it.name, program.display_decisions(id))).collect();
    insta::assert_snapshot!(text);
}

#[test]
fn totals_equal_those_of_llvm_cov() {
    let file = File::new(fixture("statements.c") + "int note(int x) { return x; }\nint main(void) { return 0; }\n");
    let object = file.build(&["-c", "-fprofile-instr-generate", "-fcoverage-mapping"]);
    let report = output(Command::new("llvm-cov-22").args(["export", "--empty-profile", "--summary-only"]).arg(object));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let decisions = file.program().decisions;
    let conditions: usize = decisions.decisions.values().map(|decision| decision.conditions.len()).sum();
    // llvm-cov gives a branch to the side that a constant takes, and two to each region in `sizeof`.
    let (constants, unevaluated) = (6, 2);
    let expected = 2 * (conditions + decisions.arms.len() + unevaluated) + constants;
    assert_eq!(report["data"][0]["totals"]["branches"]["count"], expected);
}

#[test]
fn only_the_decisions_of_an_assertion_are_contracts() {
    let program = File::new(
        "#include <assert.h>
         #define MUST(x) ((x) ? (void)0 : __assert_fail(#x, \"\", 0, \"\"))
         void f(int a, int b) {
             assert(a && b);
             MUST(a > 1 || b > 1);
             if (a == 7) assert(0);
             if (b == 7) a++; else assert(0);
         }",
    )
    .program();
    let found = program.decisions.decisions.values().map(|it| (it.conditions[0].source.line, it.is_contract));
    assert_eq!(found.collect::<Vec<_>>(), [(4, true), (5, true), (6, false), (7, false)]);
}

#[test]
fn a_decision_may_have_only_so_many_conditions() {
    let load =
        |count| File::new(format!("int f(int *p) {{ return {}; }}", vec!["*p++"; count].join(" || "))).load_with(&[]);
    assert!(load(MAX_CONDITIONS).is_ok());
    assert!(matches!(load(300), Err(Error::TooManyConditions { line: 1, conditions: 300 })));
}

#[test]
fn excerpts_survive_old_encodings_and_line_directives() {
    let text = b"\xef\xbb\xbfint f(int c) { return c > 1 ? 2 : c; }\r\n#line 900 \"grammar.y\"\r\n\
        int g(char *s) { /* \xe9 */ if (*s == // why\r\n  \"\xe9 /*\"[0]) return f(1); return 0; }\r\n";
    let program = File::new(text).program();
    let excerpts = program.decisions.decisions.values().map(|it| it.conditions[0].source.to_string());
    assert_eq!(excerpts.collect::<Vec<_>>(), ["1:26 `c > 1`", "3:30 `*s == \"\u{e9} /*\"[0]`"]);
    let body = program.functions[function(&program, "g")].body.as_ref().unwrap();
    assert!(body.lines.iter().all(|line| (3..=4).contains(line)), "{:?}", body.lines);
    assert!(body.calls[0].is_routable);
}
