//! Hands the forks that inverting cannot turn to the SMT solver.

use rustc_hash::FxHashSet;
use vouchsafe_solve::{Answer, Constraint, Graph, Op, Query, Value, Var, with_fresh_solver};

use crate::{Edge, Event, Explorer, Input, Subject, Trace};

/// The work of starting the solver, of one query however small, and of one unit of the solver's effort.
const START_WORK: u64 = 300_000;
const QUERY_WORK: u64 = 60_000;
const EFFORT_WORK: u64 = 15;
/// Past this many inputs a query is left to the concrete search.
const MOST_FREE: usize = 96;
const MOST_QUERIES: u32 = 4;

/// The inputs of `goal`, and those of every event on the way that shares one with them.
fn entangled_inputs(graph: &Graph, path: &[Event], goal: Value) -> FxHashSet<Var> {
    let inputs = |value| graph.inputs_of(value, 4000).into_iter().map(|(var, _)| var);
    let mut free: FxHashSet<Var> = inputs(goal).collect();
    for event in path.iter().rev().take(200) {
        let of_event: Vec<Var> = inputs(event.value).collect();
        if free.len() + of_event.len() <= MOST_FREE && of_event.iter().any(|var| free.contains(var)) {
            free.extend(of_event);
        }
    }
    free
}

/// Whether inverting is sure to have got it right already: one input against a constant.
fn is_trivial(graph: &Graph, value: Value) -> bool {
    let term = graph.term(value);
    match term.op {
        Op::Var => true,
        Op::Unary(_) => is_trivial(graph, term.a),
        Op::Binary(op) if op.is_test() && term.a.is_constant() => is_trivial(graph, term.b),
        Op::Binary(op) if op.is_test() && term.b.is_constant() => is_trivial(graph, term.a),
        _ => false,
    }
}

impl<S: Subject> Explorer<S> {
    fn constraint(&self, event: &Event, edge: Edge) -> Constraint {
        let fork = self.subject.fork(event.fork);
        let way = edge - fork.first;
        let words = fork.cases.iter().filter(|case| if way == 0 { case.1 != 0 } else { case.1 == way });
        Constraint { value: event.value, words: words.map(|case| case.0).collect(), is_excluded: way == 0 }
    }

    /// Spends about `allowance` on the least asked edges of the frontier.
    pub(crate) fn consult_solver(&mut self, allowance: u64) {
        self.prune_frontier();
        let mut edges = self.frontier.clone();
        edges.retain(|&edge| self.edges[edge as usize].queries < MOST_QUERIES);
        edges.sort_by_key(|&edge| self.edges[edge as usize].queries);
        let mut parent = Trace::default();
        edges.retain(|&edge| self.question(edge, &mut parent).is_some());
        if edges.is_empty() || self.solver_work > self.work / 3 {
            return;
        }
        let start = self.work;
        self.work += START_WORK;
        with_fresh_solver(|| {
            for edge in edges {
                if self.should_stop() || self.work - start > allowance + START_WORK {
                    break;
                }
                self.solve_for(edge, &mut parent, allowance);
            }
        });
        self.solver_work += self.work - start;
    }

    /// Replays the edge's lead into `parent`, and picks the event to turn if the solver could help.
    fn question(&mut self, edge: Edge, parent: &mut Trace) -> Option<(Input, usize)> {
        let input = self.edges[edge as usize].lead.clone().filter(|_| self.subject.is_wanted(edge))?.input;
        self.replay(&input, parent);
        let mut turns = parent.events.iter().enumerate().filter(|(_, event)| event.taken == edge);
        let (index, event) =
            if self.edges[edge as usize].queries.is_multiple_of(2) { turns.next() } else { turns.next_back() }?;
        let is_plain = is_trivial(&parent.graph, event.value) && {
            let inputs = parent.graph.inputs_of(event.value, 16);
            let shares = |it: &&Event| parent.graph.inputs_of(it.value, 64).iter().any(|input| inputs.contains(input));
            self.work += 20 * index.min(100) as u64;
            parent.events[..index].iter().rev().take(100).filter(shares).all(|it| is_trivial(&parent.graph, it.value))
        };
        (!is_plain).then(|| (Input::clone(&input), index))
    }

    fn solve_for(&mut self, edge: Edge, parent: &mut Trace, allowance: u64) {
        let Some((input, index)) = self.question(edge, parent) else { return };
        self.edges[edge as usize].queries += 1;
        let event = parent.events[index];
        let untaken: Vec<Edge> = self.subject.fork(edge).edges().filter(|&other| self.edge(other).clean == 0).collect();
        let other = self.rng.choice(untaken).filter(|&other| other != edge).unwrap_or_else(|| self.other_edge(&event));
        let events = &parent.events[..index];
        let path: Vec<_> = events.iter().map(|it| self.constraint(it, it.taken)).collect();
        let query = Query {
            graph: &parent.graph,
            variables: &self.subject,
            path: &path,
            goal: &self.constraint(&event, other),
            free: &entangled_inputs(&parent.graph, events, event.value),
            effort: (allowance / EFFORT_WORK).clamp(50_000, 20_000_000) as u32,
        };
        let (answer, effort) = query.solve();
        self.work += QUERY_WORK + EFFORT_WORK * effort + 4 * parent.graph.size() as u64;
        if let Answer::Found(changes) = answer {
            self.steer(&input, changes, parent, index, other);
        }
    }
}
