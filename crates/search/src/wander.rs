//! What to try when flipping each fork once is not enough: goals that depend on the way there.

use std::sync::Arc;

use vouchsafe_solve::{Domain, Var};

use crate::{Edge, Ending, Explorer, Input, Subject, Trace, mutate};

/// How many changes are tried on a run, once it has been replayed.
const TRIES: u32 = 8;

impl<S: Subject> Explorer<S> {
    /// Drops the edges whose goals have been met.
    pub(crate) fn prune_frontier(&mut self) {
        let (subject, edges) = (&self.subject, &mut self.edges);
        self.frontier.retain(|&edge| subject.is_wanted(edge) || edges[edge as usize].lead.take().is_none());
    }

    /// An edge that we would like to leave, and a run that took it.
    fn pick_start(&mut self) -> (Option<Edge>, Arc<Input>) {
        self.work += self.frontier.len() as u64 / 4;
        self.prune_frontier();
        let edge = self.rng.choice(&self.frontier).copied().filter(|_| self.rng.u8(..4) != 0);
        if let Some(lead) = edge.and_then(|edge| self.edges[edge as usize].lead.as_ref()) {
            return (edge, lead.input.clone());
        }
        // Later runs went further.
        let index = self.rng.usize(..self.corpus.len()).max(self.rng.usize(..self.corpus.len()));
        (None, self.corpus[index].clone())
    }

    pub(crate) fn wander(&mut self) {
        let (edge, start) = self.pick_start();
        let mut input = Input::clone(&start);
        let mut parent = Trace::default();
        self.replay(&input, &mut parent);
        if parent.ending != Ending::Clean && self.rng.bool() {
            self.execute(&input);
            self.repair(input.clone(), &[]);
        }
        for _ in 0..TRIES {
            let Some(changed) = self.vary(&input, &parent, edge) else { continue };
            if self.should_stop() {
                return;
            }
            // Some goals need several changes, none of which shows anything alone.
            let is_no_further = |edge| self.trial.passage(edge).margin <= parent.passage(edge).margin;
            let is_in_reach = edge.is_none_or(|edge| self.trial.passage(edge).times > 0);
            if is_in_reach && self.rng.u8(..4) < if edge.is_none_or(is_no_further) { 2 } else { 1 } {
                input = changed;
                std::mem::swap(&mut parent, &mut self.trial);
            }
        }
    }

    /// Makes one or more runs near `parent`, and gives the input of the last.
    fn vary(&mut self, input: &Input, parent: &Trace, edge: Option<Edge>) -> Option<Input> {
        self.work += 20 + parent.events.len() as u64 / 4;
        let at_target = self.event_at(parent, edge);
        let choice = if parent.events.is_empty() { 15 } else { self.rng.u8(..16) };
        match (choice, at_target) {
            (0..=2, Some(index)) => {
                let other = self.other_edge(&parent.events[index]);
                self.flip(input, parent, index, other)
            }
            (0..=8, _) => {
                let index = self.earlier_event(parent, at_target);
                let other = self.other_edge(&parent.events[index]);
                let changed = self.flip(input, parent, index, other)?;
                Some(match edge.filter(|_| choice >= 6) {
                    Some(target) => self.rejoin(changed, index + 1, parent, target),
                    None => changed,
                })
            }
            (9, _) => {
                let index = self.earlier_event(parent, at_target);
                self.flip_many(input, parent, index)
            }
            (10, _) => self.splice(input),
            (14, _) if edge.is_some() => Some(self.recruit(parent, edge?)),
            (11..=12, Some(index)) => {
                let sources = parent.graph.inputs_of(parent.events[index].value, 64);
                self.work += 60;
                let changes = self.mutations(parent, &sources);
                let other = self.other_edge(&parent.events[index]);
                Some(self.steer(input, changes, parent, index, other))
            }
            (15, _) if self.rng.u8(..3) == 0 => {
                let changed = input.with(&mutate::small_stretch(&self.subject, parent, &mut self.rng));
                self.try_input(&changed);
                Some(changed)
            }
            (13, _) if edge.is_some() => self.climb(input, parent, edge?),
            _ => {
                let changed = input.with(&self.mutations(parent, &[]));
                self.try_input(&changed);
                Some(changed)
            }
        }
    }

    fn event_at(&mut self, parent: &Trace, edge: Option<Edge>) -> Option<usize> {
        let edge = edge?;
        let matching = || parent.events.iter().enumerate().filter(move |(_, event)| event.taken == edge);
        let count = matching().count();
        matching().nth(self.rng.usize(..count.max(1))).map(|(index, _)| index)
    }

    /// Any event, with a liking for those shortly before the target and against those that a loop repeats.
    fn earlier_event(&mut self, parent: &Trace, target: Option<usize>) -> usize {
        let end = target.map_or(parent.events.len(), |index| index + 1);
        let mut pick = || {
            let reach = if self.rng.bool() { end } else { end.min(8) };
            end - 1 - self.rng.usize(..reach)
        };
        let (one, other) = (pick(), pick());
        let times = |index: usize| parent.passage(parent.events[index].taken).times;
        if times(other) < times(one) { other } else { one }
    }

    /// Flips a stretch of a loop's turns at once.
    fn flip_many(&mut self, input: &Input, parent: &Trace, index: usize) -> Option<Input> {
        let event = parent.events[index];
        let other = self.other_edge(&event);
        let word = self.word_for(parent, &event, other);
        let start = if self.rng.bool() { 0 } else { index };
        let turns = parent.events[start..].iter().filter(|it| it.taken == event.taken);
        let most = if self.rng.bool() { usize::MAX } else { 2 << self.rng.u32(..6) };
        let wants: Vec<_> = turns.take(most).map(|it| (it.value, word)).collect();
        let changes = self.invert(parent, &wants, &[]);
        (!changes.is_empty()).then(|| {
            let changed = input.with(&changes);
            self.try_input(&changed);
            changed
        })
    }

    /// Adds what another run set.
    fn splice(&mut self, input: &Input) -> Option<Input> {
        let other = self.corpus[self.rng.usize(..self.corpus.len())].clone();
        let changed = if self.rng.bool() { other.with(input.settings()) } else { input.with(other.settings()) };
        self.try_input(&changed);
        Some(changed)
    }

    /// New words for a few of `sources`, or of all that the run read if there are none.
    fn mutations(&mut self, parent: &Trace, sources: &[(Var, u64)]) -> Vec<(Var, u64)> {
        let count = if parent.draws.is_empty() { 0 } else { 1 << self.rng.u32(..3).saturating_sub(self.rng.u32(..2)) };
        let mut mutation = || {
            let (var, word) = self.rng.choice(sources).copied().unwrap_or_else(|| {
                // Arguments and the fields near them come first, and matter most.
                let reach = if self.rng.bool() { parent.draws.len() } else { parent.draws.len().min(12) };
                let draw = parent.draws[self.rng.usize(..reach)];
                (draw.var, draw.word)
            });
            (var, mutate::another_word(&self.subject, parent, var, word, &mut self.rng))
        };
        (0..count).map(|_| mutation()).collect()
    }

    /// Moves one number in growing steps for as long as the fork comes nearer to going another way.
    fn climb(&mut self, input: &Input, parent: &Trace, edge: Edge) -> Option<Input> {
        let draw = *self.rng.choice(&parent.draws)?;
        let most = match self.subject.domain(draw.var) {
            Domain::Bits { allowed, .. } => allowed,
            Domain::Count { most } => most.next_power_of_two() - 1,
            Domain::Float { bits } => vouchsafe_solve::mask(bits),
            Domain::OneOf(_) | Domain::Pointer | Domain::String => return None,
        };
        let (mut word, mut margin) = (draw.word, parent.passage(edge).margin);
        let mut step = 1u64 << self.rng.u32(..most.count_ones().max(1)).min(self.rng.u32(..64));
        let (mut is_up, mut misses, mut last) = (self.rng.bool(), 0, None);
        while misses < 4 && !self.should_stop() {
            let next = if is_up { word.wrapping_add(step) } else { word.wrapping_sub(step) } & most;
            if !self.subject.admits(draw.var, next) {
                break;
            }
            let changed = last.insert(input.with(&[(draw.var, next)]));
            self.try_input(changed);
            let reached = self.trial.passage(edge).margin;
            if reached < margin {
                (word, margin, step, misses) = (next, reached, step.saturating_mul(2), 0);
            } else {
                step = if is_up { step } else { (step / 4).max(1) };
                (is_up, misses) = (!is_up, misses + 1);
            }
        }
        last
    }
}
