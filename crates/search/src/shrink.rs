//! Makes an input as small and as round as it can be while it still shows the same thing.

use vouchsafe_solve::{Domain, Inverter, Var, address, from_float, object_of, to_float};

use crate::{Draw, Input, Patience, Subject, Trace};

struct Shrinker<'a, S, F> {
    subject: &'a mut S,
    shows: F,
    best: Input,
    best_run: Trace,
    size: u64,
    patience: Patience,
    trial: Trace,
    work_left: u64,
}

/// The simplest input near `input` that `work` finds for which `shows` still holds.
pub fn shrink<S: Subject>(subject: &mut S, input: &Input, work: u64, shows: impl FnMut(&S, &Trace) -> bool) -> Input {
    let (best_run, trial) = Default::default();
    let mut shrinker = Shrinker {
        subject,
        shows,
        best: input.clone(),
        best_run,
        size: u64::MAX,
        patience: Patience::Short,
        trial,
        work_left: work,
    };
    if !shrinker.accepts(input) {
        shrinker.patience = Patience::Long;
        shrinker.accepts(input);
    }
    for _ in 0..3 {
        let before = shrinker.best.clone();
        shrinker.unset_inputs();
        shrinker.simplify_words();
        shrinker.take_short_cuts();
        if shrinker.best == before {
            break;
        }
    }
    shrinker.best
}

impl<S: Subject, F: FnMut(&S, &Trace) -> bool> Shrinker<'_, S, F> {
    fn accepts(&mut self, input: &Input) -> bool {
        self.accepts_below(input, self.size.saturating_add(1))
    }

    fn accepts_below(&mut self, input: &Input, size_limit: u64) -> bool {
        if self.work_left == 0 {
            return false;
        }
        self.subject.run(input, self.patience, &mut self.trial);
        self.work_left = self.work_left.saturating_sub(self.trial.work + 50);
        if !(self.shows)(self.subject, &self.trial) {
            return false;
        }
        let size = self.subject.size(&self.trial);
        if size < size_limit {
            (self.best, self.size) = (self.trial.input(), size);
            std::mem::swap(&mut self.best_run, &mut self.trial);
        }
        size < size_limit
    }

    fn accepts_word(&mut self, var: Var, word: u64) -> bool {
        self.subject.admits(var, word) && self.accepts(&self.best.with(&[(var, word)]))
    }

    /// Returns ever smaller groups of inputs to their defaults.
    fn unset_inputs(&mut self) {
        let mut group = self.best.settings().len();
        while group > 0 {
            let vars: Vec<Var> = self.best.settings().iter().map(|setting| setting.0).collect();
            for unset in vars.chunks(group) {
                let mut fewer = self.best.clone();
                fewer.retain(|var| unset.binary_search(&var).is_err());
                if fewer != self.best {
                    self.accepts(&fewer);
                }
            }
            group = if group > 4 { group / 4 } else { usize::from(group > 1) };
        }
    }

    /// Leaves the path where that makes the test shorter: an early return, a loop that ends sooner.
    fn take_short_cuts(&mut self) {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut index = 0;
        while let Some(&event) = self.best_run.events.get(index).filter(|_| index < 200 && self.size > 8) {
            index += 1;
            if self.subject.fork(event.fork).ways == 2 && self.best_run.graph.term(event.value).bits == 1 {
                let mut inverter = Inverter::new(&self.best_run.graph, self.subject, &mut rng, &[]);
                if inverter.make(event.value, event.value.word ^ 1) {
                    let changed = self.best.with(&inverter.into_changes());
                    self.accepts_below(&changed, self.size);
                }
            }
        }
    }

    fn simplify_words(&mut self) {
        let draws = self.best_run.draws.clone();
        // One run often settles all the pointers that are only copied or tested.
        let plainest: Vec<_> = draws
            .iter()
            .filter_map(|draw| Some((draw.var, self.subject.plainest(draw.var).filter(|&it| it != draw.word)?)))
            .collect();
        self.adopt_most_of(&plainest);
        for Draw { var, .. } in draws {
            let Some(word) = self.best.get(var).filter(|&word| Some(word) != self.subject.plainest(var)) else {
                continue;
            };
            match self.subject.domain(var) {
                Domain::Bits { named: named @ [_, ..], .. } if !named.contains(&word) => {
                    let named: Vec<u64> = named.iter().copied().take(16).collect();
                    if !named.into_iter().any(|other| self.accepts_word(var, other)) {
                        self.simplify_integer(var, word, u64::MAX, false);
                    }
                }
                Domain::Bits { allowed, is_signed, named: [] } => self.simplify_integer(var, word, allowed, is_signed),
                Domain::Count { .. } => self.simplify_integer(var, word, u64::MAX, false),
                Domain::Float { bits } => self.simplify_real(var, word, bits),
                Domain::Pointer if object_of(word) != 0 => self.simplify_pointer(var, word),
                _ => {}
            }
        }
    }

    fn adopt_most_of(&mut self, changes: &[(Var, u64)]) {
        if !changes.is_empty() && !self.accepts(&self.best.with(changes)) && changes.len() > 1 {
            let (first, second) = changes.split_at(changes.len() / 2);
            self.adopt_most_of(first);
            self.adopt_most_of(second);
        }
    }

    /// The least of `low + 1..=high` that `word_of` turns into an accepted word, given that `high` is accepted.
    fn bisect(&mut self, var: Var, mut low: u64, mut high: u64, word_of: impl Fn(u64) -> u64) {
        // A word that has to be exact fails at once.
        if high < low + 2 || !(self.accepts_word(var, word_of(high - 1)) || self.accepts_word(var, word_of(high / 2))) {
            return;
        }
        high = if self.best.get(var) == Some(word_of(high - 1)) { high - 1 } else { high / 2 };
        while high > low + 1 {
            let middle = if high / 16 > low.max(1) {
                low.max(1) << ((high / low.max(1)).ilog2() / 2)
            } else {
                low.midpoint(high)
            };
            if self.accepts_word(var, word_of(middle)) { high = middle } else { low = middle }
        }
    }

    fn simplify_integer(&mut self, var: Var, word: u64, allowed: u64, is_signed: bool) {
        let negated = |word: u64| word.wrapping_neg() & allowed;
        let is_negative = is_signed && word > allowed >> 1;
        let magnitude = if is_negative { negated(word) } else { word };
        let small =
            [0, 1].into_iter().chain(is_negative.then_some(allowed)).chain([2]).take_while(|&small| small != word);
        if magnitude == 0 || { small }.any(|small| self.accepts_word(var, small)) {
            return;
        }
        let is_negative = is_negative && !self.accepts_word(var, magnitude);
        if !is_negative && magnitude.count_ones() > 2 {
            self.clear_bits(var);
        }
        let Some(word) = self.best.get(var) else { return };
        if is_negative {
            self.bisect(var, 1, negated(word), negated)
        } else {
            self.bisect(var, 2.min(word), word, |it| it)
        }
    }

    /// A set of flags is simpler with fewer of them.
    fn clear_bits(&mut self, var: Var) {
        for (shift, width) in [(32, 32), (16, 16), (8, 8), (0, 8)].into_iter().chain((0..32).rev().map(|bit| (bit, 1)))
        {
            let Some(word) = self.best.get(var) else { return };
            let fewer = word & !(vouchsafe_solve::mask(width) << shift);
            if fewer != word {
                self.accepts_word(var, fewer);
            }
        }
    }

    fn simplify_real(&mut self, var: Var, word: u64, bits: u8) {
        let value = to_float(word, bits);
        let plain =
            [1.0, -1.0, 2.0, 0.5, -2.0, 3.0, 10.0, f64::NAN].into_iter().filter(|it| !it.is_nan() || value.is_nan());
        let rounded = (0..8).flat_map(|digits| {
            let nearest: f64 = format!("{value:.digits$e}").parse().unwrap_or(value);
            let unit = 10f64.powf(value.abs().log10().floor() - digits as f64);
            [nearest, nearest + unit, nearest - unit].map(|it| format!("{it:.digits$e}").parse().unwrap_or(value))
        });
        let candidates =
            plain.chain(rounded.filter(|_| value.is_finite() && value != 0.0)).map(|it| from_float(it, bits));
        candidates.take_while(|&other| other != word).any(|other| self.accepts_word(var, other));
    }

    /// Brings an alias nearer to the start of its object.
    fn simplify_pointer(&mut self, var: Var, word: u64) {
        let start = address(object_of(word), 0);
        if word > start && !self.accepts_word(var, start) {
            self.bisect(var, 0, word - start, |offset| start + offset);
        }
    }
}
