//! Turns a run onto another edge, keeps it on course up to there, and repairs the faults that follow.

use rustc_hash::FxHashMap;
use vouchsafe_solve::{BinOp, Inverter, Value, Var};

use crate::{Edge, Ending, Event, Explorer, Hint, Input, Subject, Trace};

/// How many runs one flip may take while it only has to write more of the same text.
const CHASE: u32 = 300;
/// How many earlier forks one flip may have to turn back.
const CORRECTIONS: u32 = 5;
const REPAIRS: u32 = 16;

type Changes = Vec<(Var, u64)>;

/// Where a run stands against the path that it should follow up to a fork.
enum Course {
    /// It came to the fork, as this event.
    Arrived(Event),
    /// It left the path at this event, which should have taken this edge.
    Strayed(Event, Edge),
    Lost,
}

fn course(path: &[Event], target: &Event, run: &[Event]) -> Course {
    let is_on_route = |event: &&Event| !event.is_aside || event.fork == target.fork;
    let mut run = run.iter().filter(is_on_route);
    for expected in path.iter().filter(is_on_route) {
        match run.next() {
            Some(event) if event.taken == expected.taken => {}
            Some(event) if event.fork == expected.fork => return Course::Strayed(*event, expected.taken),
            _ => return Course::Lost,
        }
    }
    run.next().filter(|event| event.fork == target.fork).map_or(Course::Lost, |event| Course::Arrived(*event))
}

impl<S: Subject> Explorer<S> {
    /// Changes that should give these values these words.
    pub(crate) fn invert(&mut self, trace: &Trace, wants: &[(Value, u64)], pinned: &[Var]) -> Changes {
        let mut inverter = Inverter::new(&trace.graph, &self.subject, &mut self.rng, pinned);
        for &(value, word) in wants {
            inverter.make(value, word);
        }
        self.work += 10 + 3 * inverter.work;
        inverter.into_changes()
    }

    /// A word that sends an event's fork along this edge.
    pub(crate) fn word_for(&mut self, trace: &Trace, event: &Event, edge: Edge) -> u64 {
        let fork = self.subject.fork(event.fork);
        let selecting = |way| fork.cases.iter().filter(move |case| case.1 == way).map(|case| case.0);
        if edge != fork.first {
            let way = edge - fork.first;
            return selecting(way).nth(self.rng.usize(..selecting(way).count().max(1))).unwrap_or(0);
        }
        let bits = trace.graph.term(event.value).bits;
        let is_default = |word: &u64| !fork.cases.iter().any(|case| case.0 == *word && case.1 != 0);
        let start = if bits == 1 || self.rng.bool() { 0 } else { event.value.word };
        let step = if self.rng.u8(..4) == 0 { BinOp::Sub } else { BinOp::Add };
        (0..=fork.cases.len() as u64).map(|distance| step.apply(bits, start, distance)).find(is_default).unwrap_or(0)
    }

    fn changes_to_take(&mut self, trace: &Trace, event: &Event, edge: Edge, pinned: &[Var]) -> Changes {
        let word = self.word_for(trace, event, edge);
        self.invert(trace, &[(event.value, word)], pinned)
    }

    /// Runs `use_it` on the last run's trace, which it may not replace.
    pub(crate) fn with_trial<R>(&mut self, use_it: impl FnOnce(&mut Self, &Trace) -> R) -> R {
        let trace = std::mem::take(&mut self.trial);
        let result = use_it(self, &trace);
        self.trial = trace;
        result
    }

    /// Another edge of the event's fork.
    pub(crate) fn other_edge(&mut self, event: &Event) -> Edge {
        let ways = self.subject.fork(event.fork).ways.max(2);
        event.fork + (event.taken - event.fork + self.rng.u32(1..ways)) % ways
    }

    /// Flips each fork of a run that leads somewhere new or has an open goal.
    pub(crate) fn expand(&mut self, input: &Input) {
        let mut parent = Trace::default();
        self.replay(input, &mut parent);
        // In a loop the first turns and the last are the ones that differ.
        let mut passed: FxHashMap<Edge, u32> = FxHashMap::default();
        let mut chosen = Vec::new();
        for (index, event) in parent.events.iter().enumerate() {
            let turn = passed.entry(event.taken).and_modify(|turn| *turn += 1).or_insert(1);
            if *turn <= 2 || *turn == parent.passage(event.taken).times {
                chosen.push(index);
            }
        }
        self.work += parent.events.len() as u64;
        chosen.sort_by_key(|&index| !self.subject.is_wanted(parent.events[index].taken));
        for index in chosen {
            let event = parent.events[index];
            for edge in self.subject.fork(event.fork).edges().filter(|&edge| edge != event.taken) {
                let is_wanted = self.subject.is_wanted(edge) && self.subject.fork(edge).ways == 2;
                let state = self.edge(edge);
                let (is_new, aims) = (state.clean == 0, state.aims);
                if (is_new || is_wanted) && self.rng.u32(..=aims) < if is_wanted { 8 } else { 3 } {
                    self.edge(edge).aims += 1;
                    self.flip(input, &parent, index, edge);
                }
                if self.should_stop() {
                    return;
                }
            }
        }
    }

    /// Tries to make the run's event at `index` take `edge`. Gives the input of the last run made.
    pub(crate) fn flip(&mut self, input: &Input, parent: &Trace, index: usize, edge: Edge) -> Option<Input> {
        let changes = self.changes_to_take(parent, &parent.events[index], edge, &[]);
        (!changes.is_empty()).then(|| self.steer(input, changes, parent, index, edge))
    }

    /// Applies changes, then corrects the run until it follows `parent` to its event at `index` and takes `edge`.
    pub(crate) fn steer(
        &mut self,
        input: &Input,
        mut changes: Changes,
        parent: &Trace,
        index: usize,
        edge: Edge,
    ) -> Input {
        let (path, target) = (&parent.events[..index], &parent.events[index]);
        let mut input = input.clone();
        let mut pinned: Vec<Var> = Vec::new();
        let (mut corrections, mut repairable) = (0, false);
        let mut most_draws = 0;
        for _ in 0..CHASE {
            input = input.with(&changes);
            pinned.extend(changes.iter().take(32).map(|change| change.0));
            repairable = self.execute(&input);
            self.work += index as u64 / 4;
            // A comparison of texts reads one more character after each success.
            let reads_more = self.trial.draws.len() > std::mem::replace(&mut most_draws, self.trial.draws.len());
            corrections += u32::from(!reads_more);
            if corrections > CORRECTIONS || self.work >= self.work_limit {
                break;
            }
            changes = match course(path, target, &self.trial.events) {
                Course::Arrived(event) if event.taken == edge => break,
                Course::Arrived(event) => self.with_trial(|this, run| this.changes_to_take(run, &event, edge, &[])),
                Course::Strayed(event, back) => {
                    corrections += u32::from(reads_more);
                    self.with_trial(|this, run| this.changes_to_take(run, &event, back, &pinned))
                }
                Course::Lost if self.trial.ending == Ending::Fault => {
                    corrections += 1;
                    self.with_trial(|this, run| this.follow_hint(run, &pinned))
                }
                Course::Lost => break,
            };
            if changes.iter().all(|&(var, word)| input.get(var) == Some(word)) {
                break;
            }
        }
        if repairable { self.repair(input, &pinned) } else { input }
    }

    fn follow_hint(&mut self, run: &Trace, pinned: &[Var]) -> Changes {
        let skipped = if self.rng.u8(..4) == 0 { self.rng.usize(..=run.hints.len()) } else { 0 };
        for hint in run.hints.iter().cycle().skip(skipped).take(run.hints.len()) {
            let changes = match *hint {
                Hint::Set(var, word) if !pinned.contains(&var) => vec![(var, word)],
                Hint::Set(..) => continue,
                Hint::Make(value, word) => self.invert(run, &[(value, word)], pinned),
            };
            if !changes.is_empty() {
                return changes;
            }
        }
        Vec::new()
    }

    /// Runs the input as one of a faulting run's hints would have it.
    pub(crate) fn take_hint(&mut self, input: &Input, run: &Trace) -> Option<Input> {
        let changed = Some(self.follow_hint(run, &[]))
            .filter(|changes| !changes.is_empty())
            .map(|changes| input.with(&changes))?;
        self.execute(&changed);
        Some(changed)
    }

    /// Leaves the path shortly before its fault, or leaves the loop that it is caught in.
    fn turn_away(&mut self, run: &Trace, pinned: &[Var]) -> Changes {
        for _ in 0..run.events.len().min(6) {
            let reach = 1 << self.rng.u32(..5);
            let mut event = run.events[run.events.len() - 1 - self.rng.usize(..run.events.len().min(reach))];
            if run.passage(event.taken).times > 4 {
                let turn = self.rng.usize(..4);
                event = run.events.iter().filter(|it| it.taken == event.taken).nth(turn).copied().unwrap_or(event);
            }
            let edge = self.other_edge(&event);
            let changes = self.changes_to_take(run, &event, edge, pinned);
            if !changes.is_empty() {
                return changes;
            }
        }
        Vec::new()
    }

    /// Changes the input of the last run, which faulted, until it is clean and still takes the new edges.
    pub(crate) fn repair(&mut self, mut input: Input, pinned: &[Var]) -> Input {
        let is_prize =
            |this: &Self, edge: &Edge| this.edges[*edge as usize].clean == 0 || this.subject.is_wanted(*edge);
        let prize = |this: &Self, is_new: bool| {
            let taken = this.trial.taken().iter().copied();
            taken
                .filter(|edge| is_prize(this, edge) && (this.edges[*edge as usize].clean == 0) == is_new)
                .min_by_key(|&edge| !this.subject.is_wanted(edge))
        };
        let Some(prize) = prize(self, true).or_else(|| prize(self, false)) else { return input };
        let mut best = Trace::default();
        std::mem::swap(&mut best, &mut self.trial);
        let mut failures = 0;
        for _ in 0..REPAIRS {
            let pinned = if failures % 3 == 2 { &[] } else { pinned };
            let mut changes =
                if failures > 0 && self.rng.bool() { Vec::new() } else { self.follow_hint(&best, pinned) };
            if changes.is_empty() {
                changes = self.turn_away(&best, pinned);
            }
            let changed = input.with(&changes);
            if !changes.is_empty() {
                self.execute(&changed);
            }
            if changes.is_empty() || self.trial.passage(prize).times == 0 {
                failures += 1;
                if failures > 4 {
                    break;
                }
            } else if self.trial.ending == Ending::Clean {
                return changed;
            } else {
                input = changed;
                std::mem::swap(&mut best, &mut self.trial);
            }
        }
        self.trial = best;
        input
    }
}
