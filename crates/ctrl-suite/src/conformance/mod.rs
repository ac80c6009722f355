//! The script that tells whether a real installation does what our interpreter does.

mod encoding;
mod forms;
mod installation;
mod samples;

use std::fmt::Write;

pub use encoding::Encoding;
use fastrand::Rng;
pub use forms::{Form, forms_of};
pub use installation::{Installation, Log, Observed};
use vouchsafe_ctrl_exec::{Image, Machine, Rule, Rules, Stop, Value};
use vouchsafe_ctrl_front::{Error, FunctionId, Program};

use crate::literal::{expected, quoted};
use crate::test_file::function_of;

const SAMPLES_TRIED: usize = 40;
const SAMPLES_KEPT: usize = 4;
const MOST_WORK: u64 = 200_000;

pub struct Conformance {
    pub script: String,
    /// The forms that it tries, and those that no sample suits.
    pub probed: usize,
    pub unprobed: Vec<String>,
    pub encoding: Encoding,
}

fn helpers() -> String {
    [Rule::HELPERS, include_str!("../../runtime/conformance.ctl"), include_str!("../../runtime/timeOf.ctl")].concat()
}

/// A function that executes a form, and gives its value and all its variables.
fn definition(form: &Form, number: usize) -> String {
    let holes = || form.holes.iter().zip(1..);
    let parameters =
        Vec::from_iter(holes().filter(|it| it.0.1).map(|((ty, _), index)| format!("{ty} a{index}"))).join(", ");
    let locals: String = holes().filter(|it| !it.0.1).map(|((ty, _), index)| format!("  {ty} a{index};\n")).collect();
    let variables: String = holes().map(|(_, index)| format!("a{index}, ")).collect();
    let (code, value) =
        if form.has_value { (format!("mixed value = ({})", form.code), "value, ") } else { (form.code.clone(), "") };
    let text = format!(
        "{}dyn_mixed form@({parameters})\n{{\n{locals}  dynClear(seen);\n  {code};\n  return withSeen(makeDynMixed({value}{variables}0));\n}}\n",
        form.helpers
    );
    text.replace('@', &format!("_{number}"))
}

/// What a call gives, as a list that the script can compare with; and the guesses that it rests on.
fn outcome(image: &Image, function: FunctionId, arguments: Vec<Value>) -> Option<(String, Rules)> {
    let mut machine = Machine::new(image, MOST_WORK);
    let (result, rules) = (machine.run(function, arguments), machine.rules);
    let items = match result.map_err(|it| *it) {
        Ok(Value::List(list)) => {
            Vec::from_iter(list.items.iter().map(|it| expected(&mut machine, it).unwrap_or("ANY".to_owned())))
        }
        Err(Stop::Thrown(..)) => vec!["THROWS".to_owned()],
        _ => return None,
    };
    Some((format!("makeDynMixed({})", items.join(", ")), rules))
}

/// The calls that try a form, the plainest first; and the guesses that they rest on.
fn trials(image: &Image, function: FunctionId, number: usize, may_throw: bool) -> (Vec<String>, Rules) {
    let (definition, mut rng, mut found) = (&image.program.functions[function], Rng::with_seed(1), Vec::new());
    for round in 0..SAMPLES_TRIED {
        let mut machine = Machine::new(image, MOST_WORK);
        let arguments = definition.locals[..definition.parameters.len()]
            .iter()
            .map(|it| samples::sample(&mut machine, it.ty, 4 * round >= 3 * SAMPLES_TRIED, &mut rng).ok());
        let Some(arguments) = arguments.collect::<Option<Vec<_>>>() else { continue };
        let spelled = arguments.iter().map(|it| expected(&mut machine, it)).collect::<Option<Vec<_>>>();
        if let Some((spelled, (result, rules))) = spelled.zip(outcome(image, function, arguments))
            && may_throw == result.contains("THROWS")
            && !rules.has(Rule::MappingOrder)
        {
            found.push((rules, format!("compare(form_{number}({}), {result});", spelled.join(", ")), result));
        }
    }
    let fewest = found.iter().map(|it| it.0.count()).min();
    found.retain(|it| Some(it.0.count()) == fewest);
    // Different values first, so that a condition is seen both ways.
    let mut seen = std::collections::BTreeSet::new();
    found.sort_by_cached_key(|it| !seen.insert(it.2.split(',').next().map(str::to_owned)));
    found.dedup_by(|one, other| one.1 == other.1);
    found.truncate(SAMPLES_KEPT);
    (Vec::from_iter(found.iter().map(|it| it.1.clone())), found.iter().flat_map(|it| it.0.iter()).collect())
}

fn load(text: String) -> Result<Program, Error> {
    Program::of([("the conformance script".into(), text)])
}

/// The functions that try each rule, and the calls of them.
fn rule_probes() -> Result<(String, String), Error> {
    let probe = |(number, rule): (usize, &Rule)| {
        format!(
            "\n// {}\nmixed rule_{number}() {{ {} }}\ndyn_mixed ask_{number}() {{ return makeDynMixed(rule_{number}()); }}\n",
            rule.guess(),
            rule.probe()
        )
    };
    let functions: String = Rule::ALL.iter().enumerate().map(probe).collect();
    let (program, mut calls) = (load(helpers() + &functions)?, Vec::new());
    for (number, &rule) in Rule::ALL.iter().enumerate() {
        let result = |turned: &[Rule]| {
            Some(
                outcome(
                    &Image::new(&program, turned.iter().copied().collect()),
                    function_of(&program, &format!("ask_{number}"))?,
                    Vec::new(),
                )?
                .0,
            )
        };
        let [guess, other] = [result(&[]), result(&[rule])].map(Option::unwrap_or_default);
        // If an error cannot be caught, the script ends at it.
        let rank = (rule != Rule::Catching, !(guess.contains("THROWS") || other.contains("THROWS")));
        calls.push((
            rank.0 && rank.1,
            rank.0,
            format!("  tryRule(\"{}\", \"ask_{number}\", {guess}, {other});\n", rule.name()),
        ));
    }
    calls.sort_by_key(|it| (!it.0, it.1));
    Ok((functions, calls.into_iter().map(|it| it.2).collect()))
}

pub fn conformance(forms: &[Form], turned: Rules) -> Result<Conformance, Error> {
    let (rules, rule_calls) = rule_probes()?;
    let title = "// Run this once on WinCC OA, and give its log to `vouchsafe ctrl import`. Use it without any licence obligation.";
    let (mut script, mut calls) = (format!("{title}\n\n{}", helpers()), String::new());
    let (mut unprobed, mut encoding) = (Vec::new(), Encoding::default());
    for (form, number) in forms.iter().zip(1..) {
        let definition = definition(form, number);
        let program = load(helpers() + &definition)?;
        let (image, function) = (Image::new(&program, turned), function_of(&program, &format!("form_{number}")));
        let (trials, rules) =
            function.map(|it| trials(&image, it, number, form.text.starts_with("throw("))).unwrap_or_default();
        let Some(function) = function.filter(|_| !trials.is_empty()) else {
            unprobed.push(form.text.clone());
            continue;
        };
        encoding.check(&image, function, &form.text);
        let label =
            quoted(format!("{}|{}", Vec::from_iter(rules.iter().map(Rule::name)).join(","), form.text).as_bytes())
                .unwrap_or_default();
        let trials = if trials[0].contains("THROWS") {
            vec![format!("try {{ {} }} catch {{ return; }}", trials[0])]
        } else {
            trials
        };
        let _ =
            write!(script, "\n// {}\n{definition}void try_{number}()\n{{\n  {}\n}}\n", form.text, trials.join("\n  "));
        let _ = writeln!(calls, "  tryForm({label}, \"try_{number}\");");
    }
    let _ = write!(
        script,
        "{rules}\nvoid main()\n{{\n  DebugN(\"vouchsafe|conformance||\" + VERSION + \"|\");\n{calls}{rule_calls}}}\n"
    );
    Ok(Conformance { script, probed: forms.len() - unprobed.len(), unprobed, encoding })
}
