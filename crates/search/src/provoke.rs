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
            let checks = parent
                .events
                .iter()
                .filter(|event| event.is_aside && self.edge(2 * event.fork + 1 - event.taken).any == 0);
            let failures: Vec<_> = checks.map(|event| (event.value, event.value.word ^ 1)).take(FIRST_DRAWS).collect();
            let mut changes: Vec<_> = failures.into_iter().map(|want| self.invert(&parent, &[want], &[])).collect();
            for draw in parent.draws.iter().take(FIRST_DRAWS) {
                if let Domain::Bits { allowed: allowed @ 255.., named: [], is_signed } = self.subject.domain(draw.var) {
                    let ends = if is_signed {
                        [allowed >> 1, allowed ^ allowed >> 1, allowed, 0]
                    } else {
                        [allowed, 1, 64, 0]
                    };
                    changes.extend(ends.into_iter().filter(|&end| end != draw.word).map(|end| vec![(draw.var, end)]));
                }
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
