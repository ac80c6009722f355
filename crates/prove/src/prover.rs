//! Turns a goal into a question for the solver, and an answer into a proof.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use vouchsafe_evidence::{Criterion, Next};
use vouchsafe_ir::{DecisionId, FunctionId, Mark, Program};
use vouchsafe_solve::{Decision, decide};

use crate::encode::{encode, obstacle_in};
use crate::model::{Ground, LinkId, Model};
use crate::ranges::Ranges;
use crate::script::{Run, Style, any_of, switch_name};
use crate::slice::{Breadth, Item, NARROW, Slice, WIDE};
use crate::terms::{Symbol, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Branch(Mark),
    /// Two evaluations that show the effect of one condition.
    Pair {
        decision: DecisionId,
        index: u8,
    },
    /// In a source with mutants, that a run infects the probe of this number.
    Probe(u32),
}

/// An assumption of the user's: a function of the same parameters that says whether it holds.
#[derive(Clone, Debug)]
pub struct Precondition {
    pub name: String,
    pub predicate: FunctionId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProofKind {
    Infeasible,
    /// Only undefined behaviour can lead to the goal.
    Undefined,
    /// The assumptions of these names rule it out.
    Assumed(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Proof {
    pub kind: ProofKind,
    /// In the source's terms.
    pub reason: String,
    /// SMT-LIB, whose every check is `unsat`.
    pub script: String,
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// As far as the prover can see, some run meets it.
    Possible,
    /// It turns on something that no test controls.
    DependsOn(&'static str),
    /// The function has this, which hides some of its runs.
    Hidden(String),
    OutOfEffort,
}

/// The solver's effort, in its own units, which do not depend on the machine.
pub(crate) struct Effort {
    for_one: u32,
    pub spent: u64,
}

impl Effort {
    pub fn new(for_one: u32) -> Self {
        Self { for_one, spent: 0 }
    }

    pub fn decide(&mut self, script: &str, switches: &[String], observed: &[String]) -> Decision {
        let (decision, spent) = decide(script, switches, observed, self.for_one);
        // The solver does not count starting, or reading the script.
        self.spent += spent + 1000 + script.len() as u64 / 4;
        decision
    }
}

/// A model, and what has been proved of it.
pub(crate) struct Theory {
    pub model: Model,
    /// The links of each of the subject's marks.
    pub links: BTreeMap<Mark, Vec<LinkId>>,
    dead: BTreeSet<LinkId>,
    lemmas: Vec<String>,
    tried: BTreeSet<Term>,
}

impl Theory {
    pub fn new(program: &Program, model: Model) -> Self {
        let mut links: BTreeMap<Mark, Vec<LinkId>> = BTreeMap::new();
        for (&edge, own) in &model.subject_links {
            program.decisions.edges[edge].marks.iter().for_each(|&mark| links.entry(mark).or_default().extend(own));
        }
        links.values_mut().for_each(|links| links.sort_unstable());
        Self { model, links, dead: BTreeSet::new(), lemmas: Vec::new(), tried: BTreeSet::new() }
    }

    pub fn links_of(&self, mark: Mark) -> &[LinkId] {
        self.links.get(&mark).map_or(&[], Vec::as_slice)
    }
}

/// What is asked of a theory.
#[derive(Clone, Copy)]
struct Question<'a> {
    program: &'a Program,
    target: Target,
    criterion: Criterion,
}

enum Answer {
    /// With the items that rule it out.
    Impossible(Slice, Style),
    Possible(Slice),
    Unknown,
}

impl Question<'_> {
    fn marks(&self) -> Vec<Mark> {
        match self.target {
            Target::Branch(mark) => vec![mark],
            Target::Probe(_) => Vec::new(),
            Target::Pair { decision, .. } => {
                let count = self.program.decisions.decisions[decision].conditions.len() as u8;
                (0..count)
                    .flat_map(|index| [false, true].map(|value| Mark::Condition { decision, index, value }))
                    .collect()
            }
        }
    }

    fn roots(&self, theory: &Theory) -> Vec<LinkId> {
        match self.target {
            Target::Probe(probe) => theory.model.probe_links.get(&probe).cloned().unwrap_or_default(),
            _ => self.marks().into_iter().flat_map(|mark| theory.links_of(mark)).copied().collect(),
        }
    }

    fn slice(&self, theory: &Theory, breadth: Breadth, is_defined: bool) -> Slice {
        let roots = self.roots(theory);
        // What made an earlier goal dead often makes this one so.
        let ancestors = theory.model.ancestors(&roots);
        let is_before = |link: &LinkId| ancestors.binary_search(&theory.model.links[*link].from).is_ok();
        let dead: Vec<LinkId> = theory.dead.iter().rev().copied().filter(is_before).take(6).collect();
        theory.model.slice(&roots, &dead, &[], breadth, is_defined)
    }

    /// A script that is satisfiable if some runs meet the target, and whether it leaves out products of floats.
    fn script(&self, theory: &Theory, slice: &Slice, style: Style) -> (String, bool) {
        let switches = slice.kept.iter().filter(|_| style.has_switches);
        let mut text: String = switches.map(|&item| format!("(declare-const {} Bool)\n", switch_name(item))).collect();
        let prefixes: &[&str] = if matches!(self.target, Target::Pair { .. }) { &["a_", "b_"] } else { &[""] };
        let mut is_inexact = false;
        for (&prefix, value) in prefixes.iter().zip([false, true]) {
            let mut run = Run::new(&theory.model, slice, style, prefix);
            let mut taken = |links: &[LinkId]| any_of(&links.iter().map(|&link| run.taken(link)).collect::<Vec<_>>());
            let goal = match self.target {
                Target::Pair { decision, index } => {
                    self.evaluation(decision, prefix, (index, value), |mark| taken(theory.links_of(mark)))
                }
                _ => format!("(assert {})\n", taken(&self.roots(theory))),
            };
            is_inexact |= run.is_inexact;
            text += &(run.text + &goal);
        }
        if let Target::Pair { decision, index } = self.target {
            text += "(assert (distinct a_outcome b_outcome))\n";
            let others =
                (0..self.program.decisions.decisions[decision].conditions.len() as u8).filter(|&other| other != index);
            for other in others.filter(|_| self.criterion == Criterion::UniqueCause) {
                let _ = writeln!(
                    text,
                    "(assert (not (or (and a_c{other}_true b_c{other}_false) (and a_c{other}_false b_c{other}_true))))"
                );
            }
        }
        (text, is_inexact)
    }

    /// That a run evaluates the whole decision, with one condition at a given value.
    fn evaluation(
        &self,
        decision: DecisionId,
        prefix: &str,
        (own, own_value): (u8, bool),
        mut taken: impl FnMut(Mark) -> String,
    ) -> String {
        let definition = &self.program.decisions.decisions[decision];
        let name = |(index, value): (u8, bool)| format!("{prefix}c{index}_{value}");
        let all = || (0..definition.conditions.len() as u8).flat_map(|index| [(index, false), (index, true)]);
        let next = |(index, value): (u8, bool)| definition.conditions[usize::from(index)].next[usize::from(value)];
        let leading_to = |step: Next| any_of(&all().filter(|&it| next(it) == step).map(name).collect::<Vec<_>>());
        let mut text: String = all().map(|it| format!("(declare-const {} Bool)\n", name(it))).collect();
        let _ = writeln!(text, "(declare-const {prefix}outcome Bool)");
        for (index, value) in all() {
            let before = if index == 0 { "true".to_owned() } else { leading_to(Next::Condition(index)) };
            let after = match next((index, value)) {
                Next::Condition(later) => format!("(or {} {})", name((later, false)), name((later, true))),
                Next::Outcome(outcome) => format!("(= {prefix}outcome {outcome})"),
            };
            let (taken, other) = (taken(Mark::Condition { decision, index, value }), name((index, !value)));
            let _ =
                writeln!(text, "(assert (=> {} (and {taken} {before} {after} (not {other}))))", name((index, value)));
        }
        let logic = definition.logic();
        let masks = logic.masks_of(own).chain(logic.is_inert(own).then_some((own, own_value)));
        let masks = masks.filter(|_| self.criterion == Criterion::Masking).map(name).collect::<Vec<_>>();
        text + &format!("(assert (and {} (not {})))\n", name((own, own_value)), any_of(&masks))
    }

    fn ask_of(&self, theory: &Theory, slice: Slice, effort: &mut Effort) -> Answer {
        let mut style = Style { has_switches: false, is_rough: true };
        loop {
            let (script, is_inexact) = self.script(theory, &slice, style);
            match effort.decide(&script, &[], &[]) {
                Decision::Unsatisfiable(_) => return Answer::Impossible(slice, style),
                Decision::Satisfiable(_) if is_inexact && slice.kept.len() < 12 => style.is_rough = false,
                Decision::Satisfiable(_) => return Answer::Possible(slice),
                Decision::Unknown if style.is_rough => return Answer::Unknown,
                Decision::Unknown => return Answer::Possible(slice),
            }
        }
    }

    /// Asks with ever more facts, and at last with invariants of the loops that they mention.
    fn ask(&self, theory: &mut Theory, is_defined: bool, is_thorough: bool, effort: &mut Effort) -> Answer {
        let mut narrow = match self.ask_of(theory, self.slice(theory, NARROW, is_defined), effort) {
            Answer::Possible(slice) => slice,
            other => return other,
        };
        let conditions = self.roots(theory).into_iter().filter_map(|link| theory.model.links[link].condition);
        let tested: Vec<Term> = conditions.flat_map(|test| theory.model.terms[test].symbols.to_vec()).take(4).collect();
        if tested.into_iter().filter(|&symbol| theory.model.spell_out(symbol)).count() > 0 {
            match self.ask_of(theory, self.slice(theory, NARROW, is_defined), effort) {
                Answer::Possible(slice) => narrow = slice,
                Answer::Unknown => {}
                impossible => return impossible,
            }
        }
        if !is_thorough {
            return Answer::Possible(narrow);
        }
        let looping: Vec<Term> =
            narrow.symbols.iter().copied().filter(|&it| theory.model.terms.kind(it) == Some(Symbol::Looping)).collect();
        let lemma = theory.model.find_invariants(looping, &mut theory.tried, theory.lemmas.len(), effort);
        let has_lemma = lemma.is_some();
        theory.lemmas.extend(lemma);
        let wide = self.slice(theory, WIDE, is_defined);
        match (has_lemma || wide.kept != narrow.kept).then(|| self.ask_of(theory, wide, effort)) {
            Some(Answer::Possible(_)) | None => Answer::Possible(narrow),
            Some(other) => other,
        }
    }

    /// The slice without the items that its refutation does not need.
    fn core(&self, theory: &Theory, slice: Slice, style: Style, effort: &mut Effort) -> Slice {
        let switches: Vec<String> = slice.kept.iter().map(|&item| switch_name(item)).collect();
        let script = self.script(theory, &slice, Style { has_switches: true, ..style }).0;
        let Decision::Unsatisfiable(needed) = effort.decide(&script, &switches, &[]) else { return slice };
        Slice {
            kept: slice.kept.iter().copied().filter(|&item| needed.contains(&switch_name(item))).collect(),
            ..slice
        }
    }
}

/// Proves goals of one function. It has to be used within `with_fresh_solver`.
pub struct Prover<'p> {
    program: &'p Program,
    function: FunctionId,
    criterion: Criterion,
    preconditions: Vec<Precondition>,
    /// Of all runs; and of those that meet the preconditions, if there are any.
    theories: Vec<Theory>,
    proved: BTreeMap<Mark, Proof>,
    effort: Effort,
}

impl<'p> Prover<'p> {
    /// `effort` is the most that the solver may spend on one question.
    pub fn new(
        program: &'p Program,
        function: FunctionId,
        preconditions: Vec<Precondition>,
        criterion: Criterion,
        effort: u32,
    ) -> Self {
        let kinds = [&[][..]].into_iter().chain((!preconditions.is_empty()).then_some(&preconditions[..]));
        let kinds = kinds.filter(|_| obstacle_in(program, function).is_none());
        let theories = kinds.map(|assumed| Theory::new(program, encode(program, function, None, assumed))).collect();
        Self {
            program,
            function,
            criterion,
            preconditions,
            theories,
            proved: BTreeMap::new(),
            effort: Effort::new(effort),
        }
    }

    /// The solver's effort so far.
    pub fn spent(&self) -> u64 {
        self.effort.spent
    }

    /// Those of these marks that abstract interpretation alone finds dead.
    pub fn plainly_dead(&self, mut marks: Vec<Mark>) -> Vec<Mark> {
        let Some(theory) = self.theories.last() else { return Vec::new() };
        let mut ranges = Ranges::new(&theory.model);
        marks.retain(|&mark| theory.links_of(mark).iter().all(|&link| ranges.is_dead(link)));
        marks
    }

    /// The names of assumptions that no call can meet together; empty if none are found.
    pub fn contradiction(&mut self) -> Vec<String> {
        let Some(Theory { model, .. }) = self.theories.get_mut(1) else { return Vec::new() };
        let link = model.add_link(model.assumed, None, None);
        let slice = model.slice(&[link], &[], &[], WIDE, false);
        let run = Run::new(model, &slice, Style { has_switches: true, is_rough: true }, "");
        let switches: Vec<String> = slice.kept.iter().map(|&item| switch_name(item)).collect();
        let declarations: String = switches.iter().map(|name| format!("(declare-const {name} Bool)\n")).collect();
        let script = format!("{declarations}{}(assert {})", run.text, run.left(model.assumed));
        let Decision::Unsatisfiable(needed) = self.effort.decide(&script, &switches, &[]) else { return Vec::new() };
        self.assumptions_in(1, slice.kept.iter().copied().filter(|&item| needed.contains(&switch_name(item))))
    }

    /// The names of the assumptions among some items; all names if there is none.
    fn assumptions_in(&self, theory: usize, items: impl Iterator<Item = Item>) -> Vec<String> {
        let number = |item| {
            if let Some(Ground::Assumed(number)) = self.theories[theory].model.ground_of(item) {
                Some(number)
            } else {
                None
            }
        };
        let used: BTreeSet<usize> = items.filter_map(number).collect();
        self.preconditions
            .iter()
            .enumerate()
            .filter(|it| used.is_empty() || used.contains(&it.0))
            .map(|it| it.1.name.clone())
            .collect()
    }

    /// Goals are best asked in source order. Unless `is_thorough`, it asks one small question.
    pub fn prove(&mut self, target: Target, is_thorough: bool) -> Result<Proof, Obstacle> {
        if let Some(what) = obstacle_in(self.program, self.function) {
            return Err(Obstacle::Hidden(what.to_owned()));
        }
        if matches!(target, Target::Pair { .. }) && self.theories[0].model.has_restarts {
            return Err(Obstacle::Hidden("a jump into a loop".to_owned()));
        }
        let proof = self.inherit(target).map_or_else(|| self.derive(target, is_thorough), Ok)?;
        if let Target::Branch(mark) = target {
            self.proved.insert(mark, proof.clone());
        }
        Ok(proof)
    }

    /// The proof of a goal that every way to this one has to meet first, if there is one.
    fn inherit(&self, target: Target) -> Option<Proof> {
        let (Target::Branch(mark), theory) = (target, &self.theories[0]) else { return None };
        let (model, edges) = (&theory.model, &self.program.decisions.edges);
        let proved_before = |link: LinkId| {
            let marks = model.guards(model.links[link].from).filter_map(|guard| {
                model.links[guard]
                    .edge
                    .filter(|edge| model.subject_links.get(edge).is_some_and(|own| own.contains(&guard)))
            });
            marks.flat_map(|edge| &edges[edge].marks).filter(|mark| self.proved.contains_key(mark)).last()
        };
        let first = proved_before(*theory.links_of(mark).first()?)?;
        let proof = self
            .proved
            .get(first)
            .filter(|_| theory.links_of(mark).iter().all(|&link| proved_before(link) == Some(first)))?;
        Some(Proof { reason: crate::reason::inherited(self.program, mark, *first, &proof.reason), ..proof.clone() })
    }

    fn derive(&mut self, target: Target, is_thorough: bool) -> Result<Proof, Obstacle> {
        let question = Question { program: self.program, target, criterion: self.criterion };
        let mut obstacle = Obstacle::Possible;
        let mut undefined = None;
        match question.ask(&mut self.theories[0], true, is_thorough, &mut self.effort) {
            Answer::Impossible(slice, style) => {
                let core = question.core(&self.theories[0], slice, style, &mut self.effort);
                let theory = &mut self.theories[0];
                if !core.kept.iter().any(|&item| matches!(theory.model.ground_of(item), Some(Ground::Defined(_)))) {
                    return self.conclude(question, 0, core, style, ProofKind::Infeasible);
                }
                // To call a goal undefined is to report a bug, so look hard for a harmless reason.
                if let Answer::Impossible(slice, style) = question.ask(theory, false, true, &mut self.effort) {
                    let core = question.core(theory, slice, style, &mut self.effort);
                    return self.conclude(question, 0, core, style, ProofKind::Infeasible);
                }
                undefined = Some((core, style));
            }
            Answer::Possible(slice) => obstacle = self.dependence(&slice),
            Answer::Unknown => obstacle = Obstacle::OutOfEffort,
        }
        if let Some(theory) = self.theories.get_mut(1)
            && let Answer::Impossible(slice, style) = question.ask(theory, false, is_thorough, &mut self.effort)
        {
            let core = question.core(theory, slice, style, &mut self.effort);
            let kind = ProofKind::Assumed(self.assumptions_in(1, core.kept.iter().copied()));
            return self.conclude(question, 1, core, style, kind);
        }
        let (core, style) = undefined.ok_or(obstacle)?;
        self.conclude(question, 0, core, style, ProofKind::Undefined)
    }

    fn dependence(&self, slice: &Slice) -> Obstacle {
        let terms = &self.theories[0].model.terms;
        let named = |&symbol: &Term| match terms.kind(symbol)? {
            Symbol::Volatile => Some(Obstacle::DependsOn("a volatile value, which does not change during a test")),
            Symbol::Linked => Some(Obstacle::DependsOn("a weak symbol or an `extern const`, which a test cannot set")),
            _ => None,
        };
        slice.symbols.iter().find_map(named).unwrap_or(Obstacle::Possible)
    }

    /// Checks the very script that is handed out.
    fn conclude(
        &mut self,
        question: Question,
        theory: usize,
        core: Slice,
        style: Style,
        kind: ProofKind,
    ) -> Result<Proof, Obstacle> {
        let theory = &mut self.theories[theory];
        let main = question.script(theory, &core, style).0;
        if !matches!(self.effort.decide(&main, &[], &[]), Decision::Unsatisfiable(_)) {
            return Err(Obstacle::OutOfEffort);
        }
        if let Target::Branch(mark) = question.target {
            theory.dead.extend(theory.links.get(&mark).into_iter().flatten());
        }
        let roots = question.roots(theory);
        let reason = crate::reason::Story {
            program: self.program,
            model: &theory.model,
            target: question.target,
            roots: &roots,
            core: &core,
        }
        .tell(&kind);
        let lemma = |&item: &Item| {
            if let Some(Ground::Invariant(lemma)) = theory.model.ground_of(item) { Some(lemma + 1) } else { None }
        };
        let lemmas = &theory.lemmas[..core.kept.iter().filter_map(lemma).max().unwrap_or(0)];
        let mut script = format!(
            "; {}\n; Every check is unsat. That rechecks the formulas, not that they say what the C says.\n",
            reason.replace(['\n', '\r'], " ")
        );
        for lemma in lemmas {
            let _ = write!(
                script,
                "\n; Facts about loops that are used below hold at first, and after each turn.\n(set-logic ALL)\n{lemma}(check-sat)\n(reset)\n"
            );
        }
        let _ = write!(script, "\n; Some run meets the goal.\n(set-logic ALL)\n{main}(check-sat)\n");
        Ok(Proof { kind, reason, script })
    }
}

/// Whether a narrow look shows that no run of the theory takes a mark.
pub(crate) fn is_plainly_impossible(
    program: &Program,
    theory: &Theory,
    mark: Mark,
    is_worth_asking: impl Fn(&Slice) -> bool,
    effort: &mut Effort,
) -> bool {
    let question = Question { program, target: Target::Branch(mark), criterion: Criterion::default() };
    let slice = question.slice(theory, NARROW, false);
    is_worth_asking(&slice) && matches!(question.ask_of(theory, slice, effort), Answer::Impossible(..))
}
