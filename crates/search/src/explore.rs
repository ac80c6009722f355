//! The search for one subject: what to try next, and which runs to remember.

use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;

use crate::{Edge, Ending, Gain, Input, Patience, Subject, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Every goal is met.
    Done,
    /// More work is unlikely to help.
    Stalled,
    OutOfWork,
}

/// What the search knows of one edge.
#[derive(Clone, Default)]
pub(crate) struct EdgeState {
    /// A bit for each class of count with which a clean run took it.
    pub clean: u16,
    /// The same for any run.
    pub any: u16,
    /// How often we tried to turn a run onto it.
    pub aims: u32,
    /// How often we tried to repair a run that was the first to take it.
    pub repairs: u32,
    /// How often we tried to take it only to see if it faults.
    pub provocations: u32,
    pub lead: Option<Lead>,
    /// How often the solver was asked to leave it.
    pub queries: u32,
}

/// The run that came nearest to leaving an edge whose fork has an open goal.
#[derive(Clone)]
pub(crate) struct Lead {
    pub input: Arc<Input>,
    pub margin: u64,
    pub is_clean: bool,
}

pub struct Explorer<S> {
    pub subject: S,
    pub(crate) rng: Rng,
    pub(crate) edges: Vec<EdgeState>,
    /// The edges that have a lead.
    pub(crate) frontier: Vec<Edge>,
    /// Every run that showed something new.
    pub(crate) corpus: Vec<Arc<Input>>,
    /// Runs whose forks have yet to be flipped: those that met a goal, and the rest.
    unexpanded: [VecDeque<Arc<Input>>; 2],
    /// The last run.
    pub(crate) trial: Trace,
    pub(crate) work: u64,
    pub(crate) work_at_progress: u64,
    pub(crate) solver_work: u64,
    /// Where the current call of `explore` has to stop.
    pub(crate) work_limit: u64,
    pub(crate) long_run_work: u64,
    pub runs: u64,
}

/// The work of starting and judging a run.
const RUN_OVERHEAD: u64 = 60;

/// Counts of 1, 2, 3, 4, 5 to 7, 8 to 15 and so on each have a bit.
fn count_class(times: u32) -> u16 {
    1 << if times <= 4 { times - 1 } else { (times.ilog2() + 2).min(15) }
}

impl<S: Subject> Explorer<S> {
    pub fn new(subject: S, seed: u64) -> Self {
        Self {
            subject,
            rng: Rng::with_seed(seed),
            edges: Vec::new(),
            frontier: Vec::new(),
            corpus: Vec::new(),
            unexpanded: Default::default(),
            trial: Trace::default(),
            work: 0,
            work_at_progress: 0,
            solver_work: 0,
            work_limit: 0,
            long_run_work: 0,
            runs: 0,
        }
    }

    /// The work spent so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn corpus(&self) -> impl Iterator<Item = &Input> {
        self.corpus.iter().map(Arc::as_ref)
    }

    /// The edges that any run took, clean or not.
    pub fn edges_taken(&self) -> impl Iterator<Item = Edge> {
        (0..self.edges.len() as Edge).filter(|&edge| self.edges[edge as usize].any != 0)
    }

    /// Gives back the memory that only a run needs.
    pub fn rest(&mut self) {
        self.trial = Trace::default();
        self.subject.rest();
    }

    /// Looks at every remembered run afresh, after the subject has gained new inputs.
    pub fn revisit(&mut self) {
        let leads = self.frontier.iter().filter_map(|&edge| self.edges[edge as usize].lead.as_ref());
        self.unexpanded[0].extend(leads.map(|lead| lead.input.clone()));
        self.edges.iter_mut().for_each(|edge| (edge.aims, edge.repairs) = (0, 0));
        self.work_at_progress = self.work;
    }

    /// Searches until all goals are met, `allowance` more work is spent, or it stalls. With one goal open
    /// it stalls after `patience` work without progress, and with more goals later.
    pub fn explore(&mut self, allowance: u64, patience: u64) -> Stop {
        self.work_limit = self.work + allowance;
        if self.work == 0 {
            self.try_input(&Input::default());
            self.corpus.push(Arc::default());
        }
        let mut solver_due = patience / 2;
        loop {
            let stall = (patience as f64 * (self.subject.open_goals() as f64).sqrt()) as u64;
            let idle = self.work - self.work_at_progress;
            if self.is_done() {
                return Stop::Done;
            } else if self.work >= self.work_limit {
                return Stop::OutOfWork;
            } else if idle >= stall {
                return Stop::Stalled;
            } else if idle >= solver_due {
                self.consult_solver(stall / 4);
                solver_due = if self.work - self.work_at_progress < idle { patience / 2 } else { idle + stall / 2 };
            } else if let Some(input) = self.unexpanded[0].pop_back() {
                self.expand(&input);
            } else if let Some(input) = self.rng.bool().then(|| self.unexpanded[1].pop_front()).flatten() {
                self.expand(&input);
            } else {
                self.wander();
            }
        }
    }

    /// A subject without goals still needs one clean run.
    fn is_done(&self) -> bool {
        self.subject.open_goals() == 0
    }

    pub(crate) fn should_stop(&self) -> bool {
        self.work >= self.work_limit || self.is_done()
    }

    pub(crate) fn edge(&mut self, edge: Edge) -> &mut EdgeState {
        if edge as usize >= self.edges.len() {
            self.edges.resize(edge as usize + 64, EdgeState::default());
        }
        &mut self.edges[edge as usize]
    }

    fn run(&mut self, input: &Input, patience: Patience) {
        self.subject.run(input, patience, &mut self.trial);
        self.work += self.trial.work + RUN_OVERHEAD + input.settings().len() as u64;
        self.runs += 1;
    }

    /// Runs an input that was judged before, and hands over its trace.
    pub(crate) fn replay(&mut self, input: &Input, into: &mut Trace) {
        self.run_patiently(input, true);
        std::mem::swap(&mut self.trial, into);
    }

    fn run_patiently(&mut self, input: &Input, is_known: bool) {
        self.run(input, Patience::Short);
        if self.trial.ending == Ending::OutOfPatience && self.long_run_work <= self.work / if is_known { 2 } else { 4 }
        {
            self.run(input, Patience::Long);
            self.long_run_work += self.trial.work;
        }
    }

    /// Runs and judges an input. Says whether it took an edge that no clean run has taken and is worth repairing.
    pub(crate) fn execute(&mut self, input: &Input) -> bool {
        self.run_patiently(input, false);
        let gain = self.subject.judge(&self.trial);
        let is_clean = self.trial.ending == Ending::Clean;
        let (mut new_edge, mut new_count, mut repairable) = (false, false, false);
        let mut kept: Option<Arc<Input>> = None;
        self.work += self.trial.taken().len() as u64 + self.subject.judging_work();
        for index in 0..self.trial.taken().len() {
            let edge = self.trial.taken()[index];
            let (passage, is_wanted) = (self.trial.passage(edge), self.subject.is_wanted(edge));
            let class = count_class(passage.times);
            let state = self.edge(edge);
            let seen = if is_clean { state.clean } else { state.any };
            new_edge |= seen == 0;
            new_count |= seen & class == 0 && is_clean;
            state.any |= class;
            if is_clean {
                state.clean |= class;
            } else if state.clean == 0 || is_wanted {
                state.repairs += 1;
                // Ever more rarely, since some edges lead only to faults.
                repairable |= state.repairs < 8 || (state.clean == 0 && state.repairs.is_multiple_of(8));
            }
            if is_wanted {
                self.offer_lead(edge, passage.margin, is_clean, &mut kept);
            }
        }
        if new_edge || new_count || gain > Gain::Nothing {
            let input = kept.unwrap_or_else(|| Arc::new(self.trial.input()));
            self.corpus.push(input.clone());
            if new_edge || gain > Gain::Nothing {
                self.unexpanded[usize::from(gain != Gain::Goal)].push_back(input);
            }
        }
        if gain == Gain::Goal {
            self.work_at_progress = self.work;
        } else if new_edge {
            self.work_at_progress = self.work_at_progress.midpoint(self.work);
        }
        repairable
    }

    fn offer_lead(&mut self, edge: Edge, margin: u64, is_clean: bool, kept: &mut Option<Arc<Input>>) {
        let is_better = match &self.edges[edge as usize].lead {
            None => {
                self.frontier.push(edge);
                true
            }
            // Equal runs take turns, so that the search does not cling to a dead end.
            Some(lead) if margin == lead.margin => {
                (is_clean && !lead.is_clean) || (is_clean == lead.is_clean && self.rng.u8(..16) == 0)
            }
            Some(lead) => margin < lead.margin && (is_clean || !lead.is_clean || self.rng.u8(..4) == 0),
        };
        if is_better {
            let input = kept.get_or_insert_with(|| Arc::new(self.trial.input())).clone();
            self.work += input.settings().len() as u64;
            self.edges[edge as usize].lead = Some(Lead { input, margin, is_clean });
        }
    }

    /// Runs an input that an earlier search found.
    pub fn adopt(&mut self, input: &Input) {
        let (work, long_run_work) = (self.work, std::mem::take(&mut self.long_run_work));
        self.execute(input);
        (self.work, self.work_at_progress, self.long_run_work) = (work, work, long_run_work);
    }

    /// Runs an input, and repairs it if it shows something new and then faults.
    pub(crate) fn try_input(&mut self, input: &Input) {
        if self.execute(input) {
            self.repair(input.clone(), &[]);
        }
    }
}
