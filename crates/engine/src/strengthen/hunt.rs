//! A function of the source with mutants, as a subject whose goals are to kill them and to meet its boundaries.

use std::collections::BTreeMap;
use std::sync::Mutex;

use fastrand::Rng;
use vouchsafe_c_front::{Aim, Probe};
use vouchsafe_c_write::{Notice, Writer};
use vouchsafe_exec::{FunctionSubject, Image, Machine, Write};
use vouchsafe_ir::FunctionId;
use vouchsafe_search::{Edge, Ending, Fork, Gain, Input, Patience, Subject, Trace, enliven, shrink};
use vouchsafe_solve::{Domain, Var, Variables};

/// How many mutants one run of the search is tried with.
const MUTANTS_A_RUN: usize = 4;
/// What a recorded run costs beside a plain one, and what writing a test does.
const RECORDING_WORK: u64 = 400;
const WRITING_WORK: u64 = 4000;
const SHRINK_WORK: u64 = 400_000;

/// The probes that a test meets or kills, and what it needs for each.
pub(super) type Prey = BTreeMap<usize, Notice>;

pub(super) struct Catch {
    pub input: Input,
    pub prey: Prey,
}

pub(super) struct Hunt<'p> {
    inner: FunctionSubject<'p>,
    probes: &'p [Probe],
    writer: Mutex<Writer<'p>>,
    /// What the function's tests see written.
    watched: Vec<Write>,
    /// The open probes, each with the number of runs that have been tried with it.
    open: BTreeMap<usize, u32>,
    pub catches: Vec<Catch>,
    /// Inputs that also set what only a mutant has used, each with that mutant.
    widenings: Vec<(usize, Input)>,
    rng: Rng,
    judging_work: u64,
    /// While an input is shrunk, each run is judged at once: its size, and whether it has all the open probes.
    verdict: Option<(u64, bool)>,
}

impl<'p> Hunt<'p> {
    pub fn new(image: &'p Image<'p>, probes: &'p [Probe], function: FunctionId, is_through_api: bool) -> Self {
        let mut inner = if is_through_api {
            FunctionSubject::through_api(image, function)
        } else {
            FunctionSubject::new(image, function)
        };
        inner.machine.probes.may_set_more = true;
        let (watched, open, catches, widenings, judging_work, verdict) = Default::default();
        let writer = Mutex::new(Writer::new(image.program, BTreeMap::new()));
        Self { inner, probes, writer, watched, open, catches, widenings, rng: Rng::with_seed(0), judging_work, verdict }
    }

    pub fn machine(&mut self) -> &mut Machine<'p> {
        &mut self.inner.machine
    }

    /// Lets buffers be longer than their arguments seem to say.
    pub fn relax(&mut self) {
        self.inner.relax(None);
    }

    /// The open probes that some run has infected.
    pub fn stubborn(&self) -> impl Iterator<Item = usize> {
        self.open.iter().filter(|(_, tries)| **tries > 0).map(|(&probe, _)| probe)
    }

    pub fn has_reached(&self, probe: usize) -> bool {
        self.inner.machine.probes.has_reached(probe as u32)
    }

    pub fn aim_at(&mut self, probes: impl IntoIterator<Item = usize>) {
        self.open = probes.into_iter().map(|probe| (probe, 0)).collect();
        let is_live = &mut self.inner.machine.probes.is_live;
        is_live.clear();
        is_live.resize(self.probes.len(), false);
        self.open.keys().for_each(|&probe| is_live[probe] = true);
    }

    pub fn close(&mut self, probe: usize) {
        self.open.remove(&probe);
        self.inner.machine.probes.is_live[probe] = false;
    }

    /// Lets tests check that they leave alone what this one writes.
    pub fn watch(&mut self, input: &Input) {
        self.machine().run_briefly_recorded(input);
        let record = self.inner.machine.record.iter();
        self.watched.extend(record.flat_map(|record| &record.writes[record.prepared_writes..]));
        self.watched.sort_by_key(|write| (write.object, write.offset));
        self.watched.dedup_by_key(|write| (write.object, write.offset));
    }

    fn infected(&self, trace: &Trace) -> Vec<usize> {
        let probes = trace.taken().iter().filter_map(|&edge| self.inner.machine.probe_at(edge));
        probes
            .filter(|&(_, infects)| infects && trace.ending == Ending::Clean)
            .map(|(probe, _)| probe as usize)
            .collect()
    }

    /// Which of the probes that a run infects its test would meet or kill, if it also had the `kept` checks.
    fn examine(&mut self, trace: &Trace, probes: Vec<usize>, kept: &[String]) -> Prey {
        let (input, machine) = (trace.input(), &mut self.inner.machine);
        let (mut prey, mut original, mut script) = (Prey::new(), None, None);
        for probe in probes {
            if !matches!(self.probes[probe].aim, Aim::Mutant(_)) {
                prey.insert(probe, Notice::Already);
                continue;
            }
            let original = original.get_or_insert_with(|| machine.effects(&input, trace, None));
            let mutant = machine.effects(&input, trace, Some(probe as u32));
            self.judging_work += 2 * machine.trace().work + RECORDING_WORK;
            // Ever more rarely, and only in the search.
            if self.open.get(&probe).is_some_and(|&tries| tries > 0 && self.rng.u32(..tries) < 12) {
                let inputs = machine.widenings(trace, [original, &mutant], &mut self.rng);
                self.widenings.extend(inputs.into_iter().map(|input| (probe, input)));
            }
            if mutant != *original {
                let script = script.get_or_insert_with(|| {
                    self.judging_work += WRITING_WORK + trace.work;
                    machine.run_briefly_recorded(&input);
                    let aim = vouchsafe_c_write::Aim::Test { watched: &self.watched };
                    let mut script = self.writer.get_mut().ok()?.script(machine, aim)?;
                    script.keep(kept);
                    Some(script)
                });
                prey.extend(script.as_ref().and_then(|script| script.notices(original, &mutant)).map(|it| (probe, it)));
            }
        }
        prey
    }

    fn note(&mut self, trace: &Trace, prey: Prey) {
        prey.keys().for_each(|&probe| self.close(probe));
        self.catches.extend((!prey.is_empty()).then(|| Catch { input: trace.input(), prey }));
    }

    /// The open probes that the test of an input meets or kills.
    pub fn prey_of(&mut self, input: &Input, kept: &[String]) -> Prey {
        let mut trace = Trace::default();
        self.inner.run(input, Patience::Long, &mut trace);
        self.examine(&trace, self.infected(&trace), kept)
    }

    /// The plainest input near this one that still has all these probes, which are then the open ones.
    pub fn shrunk(&mut self, input: &Input, probes: Vec<usize>) -> Input {
        self.aim_at(probes);
        self.verdict = Some((0, false));
        let shows = |hunt: &Self, _: &Trace| hunt.verdict.is_some_and(|(_, has_all)| has_all);
        let shrunk = shrink(self, input, SHRINK_WORK, shows);
        self.machine().run_briefly_recorded(&shrunk);
        let idle = self.machine().idle_inputs();
        let shrunk = enliven(self, shrunk, &idle, shows);
        self.verdict = None;
        shrunk
    }
}

impl Variables for Hunt<'_> {
    fn domain(&self, var: Var) -> Domain<'_> {
        self.inner.domain(var)
    }

    fn admits_pointer(&self, var: Var, word: u64) -> bool {
        self.inner.admits_pointer(var, word)
    }

    fn own_object(&self, var: Var) -> u64 {
        self.inner.own_object(var)
    }

    fn table(&self, address: u64) -> &[u8] {
        self.inner.table(address)
    }
}

impl Subject for Hunt<'_> {
    fn run(&mut self, input: &Input, patience: Patience, trace: &mut Trace) {
        self.inner.run(input, patience, trace);
        if self.verdict.is_some() {
            let (size, infected) = (self.inner.size(trace), self.infected(trace));
            self.judging_work = 0;
            let has_all =
                infected.len() == self.open.len() && self.examine(trace, infected, &[]).len() == self.open.len();
            self.verdict = Some((size, has_all));
            trace.work += self.judging_work;
        }
    }

    fn judge(&mut self, trace: &Trace) -> Gain {
        self.judging_work = 0;
        let mut infected = self.infected(trace);
        infected.sort_by_key(|probe| self.open[probe]);
        let tried =
            infected.iter().position(|probe| self.open[probe] > 0).map_or(usize::MAX, |new| new + MUTANTS_A_RUN);
        infected.truncate(tried);
        infected.iter().for_each(|probe| *self.open.entry(*probe).or_default() += 1);
        let (before, prey) = (self.catches.len(), self.examine(trace, infected, &[]));
        self.note(trace, prey);
        let mut wider = Trace::default();
        for (probe, input) in std::mem::take(&mut self.widenings) {
            self.inner.run(&input, Patience::Long, &mut wider);
            self.judging_work += wider.work;
            if self.infected(&wider).contains(&probe) {
                let prey = self.examine(&wider, vec![probe], &[]);
                self.note(&wider, prey);
            }
        }
        self.widenings.clear();
        if self.catches.len() > before { Gain::Goal } else { Gain::Nothing }
    }

    fn judging_work(&self) -> u64 {
        self.judging_work
    }

    fn rest(&mut self) {
        self.inner.rest();
    }

    fn open_goals(&self) -> usize {
        self.open.len()
    }

    fn fork(&self, edge: Edge) -> Fork<'_> {
        self.inner.fork(edge)
    }

    fn is_wanted(&self, edge: Edge) -> bool {
        let machine = &self.inner.machine;
        machine.probe_at(edge).is_some_and(|(probe, _)| machine.probes.is_live[probe as usize])
    }

    fn leads(&mut self, edge: Edge, target: Edge) -> Option<bool> {
        self.inner.leads(edge, target)
    }

    fn dictionary(&self) -> &[u64] {
        self.inner.dictionary()
    }

    fn size(&self, trace: &Trace) -> u64 {
        self.verdict.map_or_else(|| self.inner.size(trace), |(size, _)| size)
    }

    fn plainest(&self, var: Var) -> Option<u64> {
        self.inner.plainest(var)
    }
}
