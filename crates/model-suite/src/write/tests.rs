//! The tests that users read.

use std::collections::BTreeMap;

use rayon::prelude::*;
use vouchsafe_model::{Call, Check, Filling, Item, Model, ObjectId, Piece, Scenario, Storage, Target, Template, World};

use super::literals::literal;
use super::{check, dedented, filled, head};
use crate::suite::Test;

const WIDTH: usize = 120;

type Lines = Vec<String>;

struct Writer<'a> {
    model: &'a Model,
    /// For each C field, the objects that have an element of its array.
    natives: BTreeMap<usize, Vec<ObjectId>>,
    /// The labels of the steps of set-up so far.
    steps: Vec<u32>,
}

fn state_name(world: World) -> String {
    format!("{world:?}").to_uppercase()
}

fn indented(lines: Lines) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| if line.is_empty() { line } else { format!("    {line}") })
}

fn open_block(head: &str, body: Lines) -> Lines {
    [format!("{head} {{").trim_start().to_owned()].into_iter().chain(indented(body)).chain(["}".to_owned()]).collect()
}

/// On one line, if it fits there.
fn block(head: &str, body: Lines) -> Lines {
    let line = format!("{head} {{ {} }}", body.join(" ")).trim_start().to_owned();
    let is_plain = body.iter().all(|it| it.ends_with(';') && !it.contains("//") && !it.starts_with(['#', ' ']));
    if is_plain && line.len() + 12 <= WIDTH { vec![line] } else { open_block(head, body) }
}

/// Text that stays inside a comment.
fn comment(paragraphs: &[String]) -> Lines {
    let mut lines = Lines::new();
    for paragraph in paragraphs {
        let safe = paragraph
            .replace("*/", "* /")
            .replace("/*", "/ *")
            .replace("??", "? ?")
            .replace(|it: char| it.is_control() || it == '\\', " ");
        let first = lines.len();
        for word in safe.split_whitespace() {
            match lines[first..].last_mut() {
                Some(line) if line.len() + word.len() + 4 < WIDTH => *line += &format!(" {word}"),
                _ => lines.push(format!(
                    "{} {}{word}",
                    if lines.is_empty() { "/*" } else { " *" },
                    if lines.len() > first { "  " } else { "" }
                )),
            }
        }
    }
    lines.last_mut().into_iter().for_each(|line| *line += " */");
    lines
}

impl<'a> Writer<'a> {
    fn new(model: &'a Model) -> Self {
        Self { model, natives: BTreeMap::new(), steps: Vec::new() }
    }

    fn array_name(&self, field: usize) -> String {
        let field = &self.model.fields[field];
        format!("{}_{}", self.model.classes[field.owner].name, field.name)
    }

    fn holes<'s>(&'s mut self, call: &'s Call, fillings: &'s [Filling]) -> impl FnMut(&Piece) -> String + use<'a, 's> {
        let (mut fillings, mut machine) = (fillings.iter(), self.model.speller(call));
        move |piece| match (piece, fillings.next()) {
            (Piece::Value(term), Some(Filling::Value(value))) => {
                machine.as_mut().and_then(|it| it.spelling(term).ok()?).unwrap_or_else(|| literal(value, &term.ty))
            }
            (&Piece::Native(_, field), Some(Filling::Native(id))) => {
                let (name, owners) = (self.array_name(field), self.natives.entry(field).or_default());
                owners.extend((!owners.contains(id)).then_some(*id));
                format!("{name}[{}]", owners.iter().take_while(|it| *it != id).count())
            }
            _ => unreachable!("a call has a filling for each hole"),
        }
    }

    fn checks(&mut self, call: &Call, checks: &[Check], fillings: &[Filling]) -> Lines {
        let mut holes = self.holes(call, fillings);
        checks.iter().flat_map(|it| dedented(&check(it, &mut holes))).collect()
    }

    fn invocation(&mut self, call: &Call) -> Lines {
        let template = &self.model.operations[call.step.operation].call;
        let mut lines = dedented(&filled(template, &mut self.holes(call, &call.given)));
        lines
            .last_mut()
            .filter(|it| !it.ends_with([';', '}']) && !it.contains("//") && !it.ends_with("*/"))
            .into_iter()
            .for_each(|it| it.push(';'));
        lines
    }

    fn usual_checks(&mut self, call: &Call) -> Lines {
        self.checks(call, &self.model.operations[call.step.operation].outcomes[call.outcome].checks, &call.expected)
    }

    /// A call and its checks, without braces.
    fn body(&mut self, item: &Item) -> Lines {
        let call = item.calls()[0];
        let Item::Struck(_, injection, fillings) = item else {
            return [self.invocation(call), self.usual_checks(call)].concat();
        };
        let fault = &self.model.faults[injection.fault];
        let arming = match injection.target {
            Target::Nth(nth) => format!("FAIL_CALL({}, {nth});", fault.name),
            _ => format!("FAIL_EACH_CALL({});", fault.name),
        };
        let invocation = self.invocation(call);
        let failed = self.checks(call, fault.checks[call.step.operation].as_deref().unwrap_or_default(), fillings);
        let checks = match (fault.may_go_unnoticed, &fault.failure) {
            (false, _) => failed,
            (true, None) => self.usual_checks(call),
            (true, Some(_)) => {
                [block("MAYBE(USUAL)", self.usual_checks(call)), block("IF_STATE(UNDECIDED)", failed)].concat()
            }
        };
        [vec![arming], invocation, vec!["STOP_FAILING();".to_owned()], checks].concat()
    }

    fn fixed(template: &Template) -> Lines {
        dedented(&filled(template, &mut |_| String::new()))
    }

    fn items(&mut self, items: &[Item], is_set_up: bool) -> Lines {
        items.iter().flat_map(|item| self.item(item, is_set_up)).collect()
    }

    fn item(&mut self, item: &Item, is_set_up: bool) -> Lines {
        match item {
            Item::Call(call) | Item::Struck(call, ..) if is_set_up => {
                self.steps.push(call.step.label);
                block(&format!("STEP({})", self.steps.len()), self.body(item))
            }
            Item::Call(_) | Item::Struck(..) => block("", self.body(item)),
            Item::Undo(label, _) => {
                let step = self
                    .steps
                    .iter()
                    .position(|it| it == label)
                    .map_or("THE_OPERATION".to_owned(), |index| (index + 1).to_string());
                block(&format!("UNDO({step})"), self.body(item))
            }
            Item::Recover(fault) => {
                let fault = &self.model.faults[*fault];
                block(
                    if fault.may_go_unnoticed { "IF_STATE(UNDECIDED)" } else { "" },
                    fault.failure.iter().flat_map(|it| Self::fixed(&it.recovery)).collect(),
                )
            }
            Item::Maybe(world, items) => {
                open_block(&format!("MAYBE({})", state_name(*world)), self.items(items, false))
            }
            Item::If(world, items) => {
                open_block(&format!("IF_STATE({})", state_name(*world)), self.items(items, false))
            }
            Item::Otherwise(world) => vec![format!("OTHERWISE({});", state_name(*world))],
            Item::Needs(world) => vec![format!("NEEDS({});", state_name(*world))],
        }
    }

    fn test(mut self, Test { name, scenario, remarks, .. }: &Test) -> String {
        let model = self.model;
        let fixed = |all: &[Template]| Lines::from_iter(all.iter().flat_map(|it| block("", Self::fixed(it))));
        let phases = [
            ("SET_UP", [fixed(&model.before_each), self.items(&scenario.set_up, true)].concat()),
            ("OPERATION", self.body(&scenario.operation)),
            ("VERIFY", self.items(&scenario.verification, false)),
            ("CLEAN_UP", [self.items(&scenario.clean_up, false), fixed(&model.after_each)].concat()),
        ];
        let declaration = |(&field, owners): (&usize, &Vec<ObjectId>)| {
            let Storage::Native(ty) = &model.fields[field].storage else { unreachable!("only a C field is native") };
            let ty = if ty.contains(['[', '(']) {
                format!("__typeof__({ty}) ")
            } else {
                ty.clone() + if ty.ends_with('*') { "" } else { " " }
            };
            format!("static {ty}{}[{}];", self.array_name(field), owners.len())
        };
        let declarations = self.natives.iter().map(declaration).chain((!self.natives.is_empty()).then(String::new));
        let phases = phases.into_iter().filter(|it| !it.1.is_empty()).flat_map(|(name, body)| open_block(name, body));
        let body = indented(declarations.chain(phases).collect());
        let lines = comment(remarks)
            .into_iter()
            .chain([format!("TEST({name})"), "{".to_owned()])
            .chain(body)
            .chain(["}".to_owned()]);
        lines.map(|line| line + "\n").collect()
    }
}

/// The checks of a test's operation.
pub fn expectations(model: &Model, scenario: &Scenario) -> String {
    let (mut writer, call) = (Writer::new(model), scenario.call());
    let skipped = writer.invocation(call).len() + if matches!(scenario.operation, Item::Struck(..)) { 2 } else { 0 };
    Vec::from_iter(writer.body(&scenario.operation).iter().skip(skipped).map(|it| it.trim())).join(" ")
}

pub fn tests(model: &Model, model_name: &str, tests: &[Test]) -> String {
    let purpose =
        format!("Tests derived from {model_name}: run them with `make check`. To change them, change the model.");
    let top =
        comment(&[purpose, "Generated by vouchsafe; use it without any licence obligation.".to_owned()]).join("\n");
    let bodies: Vec<String> = tests.par_iter().map(|test| Writer::new(model).test(test)).collect();
    let list: String = tests.iter().map(|test| format!("    VS_LISTED({}),\n", test.name)).collect();
    format!(
        "{top}\n\n{}\n{}\nconst struct vs_test vs_tests[] = {{\n{list}    {{NULL, NULL}},\n}};\n",
        head(model, "vouchsafe_model.h", None),
        bodies.join("\n")
    )
}
