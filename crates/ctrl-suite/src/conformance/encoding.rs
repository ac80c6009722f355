//! Checks the terms that a run builds against the interpreter: under other inputs they must give what it gives.

use fastrand::Rng;
use vouchsafe_ctrl_exec::{Drawing, Image, Inputs, Machine, Value};
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_search::{Input, Trace};
use vouchsafe_solve::{Domain, Evaluated, Variables, from_float};

const ROUNDS: usize = 6;
const STRINGS: [&str; 6] = ["", "a", "12", "a.b", "Pump1.value", "."];

#[derive(Default)]
pub struct Encoding {
    /// How many values were predicted, and the forms of which a prediction was wrong.
    pub predictions: usize,
    pub wrong: Vec<String>,
}

/// The value of the form, if the run is clean.
fn run(image: &Image, function: FunctionId, input: &Input, inputs: &mut Inputs) -> (Trace, Option<Value>) {
    let (mut machine, mut drawing) = (Machine::new(image, super::MOST_WORK), Drawing::of(input.clone()));
    drawing.inputs = std::mem::take(inputs);
    machine.drawing = Some(Box::new(drawing));
    let is_clean = machine.run_with_inputs(function).is_ok();
    let drawing = machine.drawing.take().unwrap_or_default();
    *inputs = drawing.inputs;
    (
        machine.trace,
        if let (Value::List(list), true) = (drawing.setup.result, is_clean) {
            list.items.first().cloned()
        } else {
            None
        },
    )
}

impl Encoding {
    pub(super) fn check(&mut self, image: &Image, function: FunctionId, form: &str) {
        let (mut inputs, mut rng, mut input) = (Inputs::default(), Rng::with_seed(1), Input::default());
        // The terms of an element or of a list's contents are true only of the index that the run had.
        for _ in 0..if form.contains('[') || form.contains("dyn_") || form.contains("mapping") { 0 } else { ROUNDS } {
            let (first, before) = run(image, function, &input, &mut inputs);
            let mut texts = Vec::new();
            for draw in &first.draws {
                let text = STRINGS[rng.usize(..STRINGS.len())];
                let word = match inputs.domain(draw.var) {
                    Domain::Bits { allowed, .. } => rng.i64(-3..40) as u64 & allowed,
                    Domain::Float { bits } => from_float(f64::from(rng.i8(..)) / 4.0, bits),
                    Domain::String => {
                        inputs.word_for_string(text.as_bytes()).inspect(|_| texts.push((draw.var, text))).unwrap_or(0)
                    }
                    _ => draw.word,
                };
                input.set(draw.var, word);
            }
            let (second, after) = run(image, function, &input, &mut inputs);
            let (term, actual) = match (before, after) {
                _ if first.taken() != second.taken() => continue,
                (Some(Value::Word(_, before)), Some(Value::Word(_, after))) => (before, Evaluated::Word(after.word)),
                (Some(Value::Text(_, before)), Some(Value::Text(_, after))) => {
                    (first.graph.value(before.term), Evaluated::String(after.bytes.to_vec()))
                }
                _ => continue,
            };
            let of = |var| {
                texts
                    .iter()
                    .find(|it| it.0 == var)
                    .map_or(Evaluated::Word(input.get(var).unwrap_or(0)), |it| Evaluated::String(it.1.into()))
            };
            let Some(predicted) = first.graph.evaluate(term, &of).filter(|_| !term.is_constant()) else { continue };
            self.predictions += 1;
            if predicted != actual {
                return self.wrong.push(form.to_owned());
            }
        }
    }
}
