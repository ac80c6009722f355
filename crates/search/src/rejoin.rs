//! Leads a run that was turned off its path back to the fork that it was meant for.

use crate::{Edge, Ending, Explorer, Input, Subject, Trace};

const MOST_TURNS: u32 = 12;

impl<S: Subject> Explorer<S> {
    /// The last event from `start` on after which the run cannot come to `target`, with an edge that can.
    fn point_of_no_return(&mut self, run: &Trace, start: usize, target: Edge) -> Option<(usize, Edge)> {
        for (index, event) in run.events.iter().enumerate().skip(start).rev() {
            match self.subject.leads(event.taken, target) {
                Some(true) => return None,
                Some(false) => {
                    let leading: Vec<Edge> = self
                        .subject
                        .fork(event.fork)
                        .edges()
                        .filter(|&it| self.subject.leads(it, target) == Some(true))
                        .collect();
                    if let Some(edge) = self.rng.choice(leading) {
                        return Some((index, edge));
                    }
                }
                None => {}
            }
        }
        None
    }

    /// A late event from `start` on that goes a way which `guide` never went, with the way that it did go.
    fn departure(&mut self, run: &Trace, start: usize, guide: &Trace) -> Option<(usize, Edge)> {
        let departures =
            run.events.iter().enumerate().skip(start).rev().filter(|(_, event)| guide.passage(event.taken).times == 0);
        let guided = |(index, event): (usize, &crate::Event)| {
            Some((index, self.subject.fork(event.fork).edges().find(|&edge| guide.passage(edge).times > 0)?))
        };
        self.rng.choice(departures.filter_map(guided).take(3).collect::<Vec<_>>())
    }

    /// One of the last events, which in a callee often decide whether it reports success.
    fn last_resort(&mut self, run: &Trace, start: usize) -> Option<(usize, Edge)> {
        let back = self.rng.usize(..3).min(self.rng.usize(..3));
        let index = run.events.len().checked_sub(1 + back).filter(|&index| index >= start)?;
        Some((index, self.other_edge(&run.events[index])))
    }

    /// Leads some remembered run to the fork of `target`: what it did on the way may be what that fork needs.
    pub(crate) fn recruit(&mut self, guide: &Trace, target: Edge) -> Input {
        let input = Input::clone(&self.corpus[self.rng.usize(..self.corpus.len())]);
        self.execute(&input);
        self.rejoin(input, 0, guide, target)
    }

    /// Changes the last run's events from `start` on until it comes to the fork of `target`, as `guide` did, and
    /// then tries to leave that fork another way. Gives the input of the last run made.
    pub(crate) fn rejoin(&mut self, mut input: Input, start: usize, guide: &Trace, target: Edge) -> Input {
        let mut run = Trace::default();
        for _ in 0..MOST_TURNS {
            std::mem::swap(&mut run, &mut self.trial);
            self.work += 10 + run.events.len() as u64 / 2;
            let has_arrived = run.passage(target).times > 0;
            let turn = if has_arrived {
                let last = run.events.iter().rposition(|event| event.taken == target).filter(|&index| index >= start);
                last.map(|index| (index, self.other_edge(&run.events[index])))
            } else if self.should_stop() || self.subject.fork(target).edges().any(|edge| run.passage(edge).times > 0) {
                None
            } else {
                self.point_of_no_return(&run, start, target).or_else(|| {
                    let guided = if self.rng.u8(..3) == 0 { None } else { self.departure(&run, start, guide) };
                    guided.or_else(|| self.last_resort(&run, start))
                })
            };
            let changed = match turn {
                Some((index, edge)) => self.flip(&input, &run, index, edge),
                None if run.ending == Ending::Fault && !has_arrived => self.take_hint(&input, &run),
                None => None,
            };
            let Some(changed) = changed else {
                self.trial = run;
                break;
            };
            input = changed;
            if has_arrived {
                break;
            }
        }
        input
    }
}
