//! Looks for faults on the paths that the search has found.

use vouchsafe_solve::Domain;

use crate::{Explorer, Subject, Trace};

/// How many of a run's inputs are pushed to their ends.
const FIRST_DRAWS: usize = 8;

impl<S: Subject> Explorer<S> {
    /// Spends up to `allowance` on failing each check, and on the extremes of the first inputs.
    pub fn provoke(&mut self, allowance: u64) {
        let limit = self.work + allowance;
        self.work_limit = limit;
        let mut parent = Trace::default();
        for input in self.corpus.clone() {
            self.replay(&input, &mut parent);
            let mut changes = Vec::new();
            for (index, event) in parent.events.iter().enumerate() {
                let other = self.other_edge(event);
                let state = self.edge(other);
                if state.any == 0 && state.provocations < 2 && self.work < limit {
                    self.edge(other).provocations += 1;
                    self.flip(&input, &parent, index, other);
                }
            }
            for draw in parent.draws.iter().take(FIRST_DRAWS) {
                let ends = match self.subject.domain(draw.var) {
                    Domain::Bits { allowed: 1, .. } => vec![0, 1],
                    Domain::Bits { allowed, named: [], is_signed: true } => {
                        vec![allowed >> 1, allowed ^ allowed >> 1, allowed, 0]
                    }
                    Domain::Bits { allowed, named: [], is_signed: false } => vec![allowed, 1, 64 & allowed, 0],
                    _ => continue,
                };
                changes.extend(ends.into_iter().filter(|&end| end != draw.word).map(|end| vec![(draw.var, end)]));
            }
            for changes in changes {
                if self.work >= limit {
                    return;
                }
                self.execute(&input.with(&changes));
            }
        }
    }
}
