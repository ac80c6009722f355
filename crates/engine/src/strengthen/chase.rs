//! Finds out which probes the tests already have, and searches for the rest. It knows only the source with mutants.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_c_front::{Aim, Probe};
use vouchsafe_c_write::Notice;
use vouchsafe_exec::{Image, Reliance};
use vouchsafe_ir::FunctionId;
use vouchsafe_mutate::Silence;
use vouchsafe_search::{Explorer, Input, Subject};

use super::hunt::{Hunt, Prey};
use crate::jobs::seed_for;
use crate::memo::SavedInput;
use crate::schedule::WORK_PER_SECOND;
use crate::{Progress, Settings};

/// The most work for one open probe in each round, and the work without a catch after which the round ends, as
/// parts of an average function's budget.
const ROUNDS: [(f64, f64); 2] = [(0.006, 0.003), (0.06, 0.018)];
/// A probe of a macro is searched for in this many of the functions that use it.
const MOST_HOMES: usize = 3;
/// A test gets no more further checks than these.
const MOST_KEPT: usize = 8;

/// A test that the suite has or is to have.
pub(super) struct Seed {
    pub function: FunctionId,
    pub input: SavedInput,
    pub kept: Vec<String>,
    /// The index of a test that can still get further checks.
    pub owner: Option<usize>,
}

/// A test for probes that no other has.
pub(super) struct Extra {
    pub function: FunctionId,
    pub input: SavedInput,
    pub kept: Vec<String>,
    pub probes: Vec<usize>,
}

/// One way of calling one function.
struct Ground<'p> {
    explorer: Explorer<Hunt<'p>>,
    seeds: Vec<(Seed, Input)>,
}

pub(super) struct Chase<'p> {
    image: &'p Image<'p>,
    probes: &'p [Probe],
    settings: Settings,
    open: BTreeSet<usize>,
    /// By the function, and whether public calls build its state.
    grounds: BTreeMap<(FunctionId, bool), Ground<'p>>,
}

impl<'p> Chase<'p> {
    pub fn new(
        image: &'p Image<'p>,
        probes: &'p [Probe],
        open: BTreeSet<usize>,
        settings: Settings,
        seeds: Vec<Seed>,
    ) -> Self {
        let mut chase = Self { image, probes, settings, open, grounds: BTreeMap::new() };
        let mut groups: BTreeMap<_, Vec<Seed>> = BTreeMap::new();
        seeds
            .into_iter()
            .for_each(|seed| groups.entry((seed.function, seed.input.is_through_api())).or_default().push(seed));
        groups.retain(|&(function, is_through_api), _| {
            is_through_api || !chase.open_in(&image.program.reachable_from(function)).is_empty()
        });
        let grounds = groups.into_par_iter().map(|(key, seeds)| (key, chase.ground(key, seeds))).collect();
        chase.grounds = grounds;
        chase
    }

    fn ground(&self, (function, is_through_api): (FunctionId, bool), seeds: Vec<Seed>) -> Ground<'p> {
        let mut hunt = Hunt::new(self.image, self.probes, function, is_through_api);
        if seeds.iter().any(|seed| seed.input.reliance() == Reliance::OverlongBuffer) {
            hunt.relax();
        }
        let restored = |seed: Seed| {
            let input = hunt.machine().restore(&seed.input.0);
            hunt.watch(&input);
            (seed, input)
        };
        let seeds = seeds.into_iter().map(restored).collect();
        hunt.rest();
        Ground {
            explorer: Explorer::new(hunt, seed_for(self.settings.seed, &self.image.program.functions[function].name)),
            seeds,
        }
    }

    fn open_in(&self, functions: &[FunctionId]) -> Vec<usize> {
        let names: BTreeSet<&String> = functions.iter().map(|&it| &self.image.program.functions[it].name).collect();
        self.open
            .iter()
            .copied()
            .filter(|&it| self.probes[it].functions.iter().any(|name| names.contains(name)))
            .collect()
    }

    /// The open probes that a search of this function is for.
    fn prey(&self, function: FunctionId) -> Vec<usize> {
        let program = self.image.program;
        if self.settings.through_api {
            return self.open_in(&program.reachable_through(function, |it| !program.is_public(it)));
        }
        let is_home = |probe: &usize| {
            self.probes[*probe].functions.iter().take(MOST_HOMES).any(|it| *it == program.functions[function].name)
        };
        self.open_in(&[function]).into_iter().filter(is_home).collect()
    }

    pub fn has_prey(&self, function: FunctionId) -> bool {
        !self.prey(function).is_empty()
    }

    /// Closes the probes that the tests have, and gives the checks that this needs, each with its test's index.
    pub fn try_seeds(&mut self) -> Vec<(usize, String)> {
        let mut offers: BTreeMap<usize, Vec<(usize, String)>> = BTreeMap::new();
        // A function's own tests kill most of its mutants, which spares its callers' tests the trial.
        for is_own in [true, false] {
            let aims: Vec<_> = self
                .grounds
                .keys()
                .map(|key| if is_own { self.open_in(&[key.0]) } else { Vec::from_iter(self.open.clone()) })
                .collect();
            let found: Vec<Vec<(Option<usize>, Prey)>> = Vec::from_iter(self.grounds.iter_mut())
                .into_par_iter()
                .zip(aims)
                .with_max_len(1)
                .map(|((key, ground), mut aims)| {
                    let name = &self.image.program.functions[key.0].name;
                    aims.retain(|&probe| is_own || !self.probes[probe].functions.contains(name));
                    ground.try_seeds(aims)
                })
                .collect();
            for (owner, prey) in found.into_iter().flatten() {
                for (probe, notice) in prey {
                    match (notice, owner) {
                        (Notice::Already, _) => _ = self.open.remove(&probe),
                        (Notice::With(key), Some(owner)) => offers.entry(probe).or_default().push((owner, key)),
                        _ => {}
                    }
                }
            }
        }
        let mut kept: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
        for (probe, offers) in offers.into_iter().filter(|(probe, _)| self.open.contains(probe)).collect::<Vec<_>>() {
            let cost = |(owner, key): &&(usize, String)| {
                kept.get(owner).map_or(1, |keys| if keys.contains(key) { 0 } else { 1 + keys.len() })
            };
            if let Some((owner, key)) = offers.iter().min_by_key(cost).filter(|offer| cost(offer) <= MOST_KEPT) {
                kept.entry(*owner).or_default().insert(key.clone());
                self.open.remove(&probe);
            }
        }
        kept.into_iter().flat_map(|(owner, keys)| keys.into_iter().map(move |key| (owner, key))).collect()
    }

    /// Searches the functions that have `hints`. Between its rounds, `prove` closes what no run has infected.
    pub fn hunt(
        mut self,
        hints: BTreeMap<FunctionId, Vec<SavedInput>>,
        prove: &dyn Fn(Vec<usize>) -> BTreeMap<usize, Silence>,
        progress: &dyn Progress,
    ) -> (Vec<Extra>, BTreeMap<usize, Silence>) {
        let through_api = self.settings.through_api;
        let mut grounds: Vec<_> = hints
            .iter()
            .map(|(&function, hints)| (function, hints, self.grounds.remove(&(function, through_api))))
            .collect();
        self.grounds.clear();
        grounds.retain(|(function, ..)| self.has_prey(*function));
        let start = |(function, hints, ground): (FunctionId, &Vec<SavedInput>, Option<Ground<'p>>)| {
            let (mut ground, prey) =
                (ground.unwrap_or_else(|| self.ground((function, through_api), Vec::new())), self.prey(function));
            ground.explorer.subject.aim_at(prey.iter().copied());
            ground.seeds.iter().for_each(|(_, input)| ground.explorer.adopt(input));
            for hint in hints {
                let input = ground.explorer.subject.machine().restore(&hint.0);
                ground.explorer.adopt(&input);
            }
            ground.explorer.rest();
            (function, prey, ground.explorer)
        };
        let mut hunts: Vec<_> = grounds.into_par_iter().with_max_len(1).map(start).collect();
        hunts.sort_by_key(|(_, prey, _)| std::cmp::Reverse(prey.len()));

        let (unit, mut silences) = (self.settings.budget * WORK_PER_SECOND, BTreeMap::new());
        for (round, (allowance, stall)) in ROUNDS.into_iter().enumerate() {
            let stall = if self.settings.search_only { 1e3 } else { stall };
            hunts.iter_mut().par_bridge().for_each(|(_, _, explorer)| {
                explorer.revisit();
                explorer
                    .explore((unit * allowance * explorer.subject.open_goals() as f64) as u64, (unit * stall) as u64);
                explorer.rest();
            });
            let caught = hunts.iter().flat_map(|(_, _, it)| &it.subject.catches).flat_map(|it| it.prey.keys().copied());
            let mut closed: BTreeSet<usize> = caught.collect();
            if round == 0 {
                let infected: BTreeSet<usize> = hunts.iter().flat_map(|(_, _, it)| it.subject.stubborn()).collect();
                let is_boundary = |probe: usize| matches!(self.probes[probe].aim, Aim::Boundary { .. });
                let open = self.open.iter().copied().filter(|it| !closed.contains(it) && !infected.contains(it));
                silences = prove(open.filter(|&it| is_boundary(it) || self.is_reached(&hunts, it)).collect());
                closed.extend(silences.keys());
            }
            hunts.iter_mut().for_each(|(_, _, it)| closed.iter().for_each(|&probe| it.subject.close(probe)));
        }
        let finish = |(function, prey, mut explorer): (FunctionId, Vec<usize>, Explorer<Hunt<'p>>)| {
            let extras = extras(function, prey, &mut explorer.subject);
            progress.step();
            extras
        };
        let mut extras: Vec<Extra> = hunts.into_par_iter().with_max_len(1).flat_map_iter(finish).collect();
        extras.retain_mut(|extra| {
            extra.probes.retain(|probe| self.open.remove(probe));
            !extra.probes.is_empty()
        });
        (extras, silences)
    }

    fn is_reached(&self, hunts: &[(FunctionId, Vec<usize>, Explorer<Hunt<'p>>)], probe: usize) -> bool {
        hunts.iter().any(|(_, _, it)| it.subject.has_reached(probe))
    }
}

impl Ground<'_> {
    fn try_seeds(&mut self, aims: Vec<usize>) -> Vec<(Option<usize>, Prey)> {
        let hunt = &mut self.explorer.subject;
        hunt.aim_at(aims);
        let found = self.seeds.iter().map(|(seed, input)| {
            let prey = if hunt.open_goals() == 0 { Prey::new() } else { hunt.prey_of(input, &seed.kept) };
            prey.iter().filter(|(_, notice)| **notice == Notice::Already).for_each(|(&probe, _)| hunt.close(probe));
            (seed.owner, prey)
        });
        let found = found.collect();
        hunt.rest();
        found
    }
}

/// Few and plain tests that have all that a search has caught of its `prey`.
fn extras(function: FunctionId, prey: Vec<usize>, hunt: &mut Hunt) -> Vec<Extra> {
    let mut catches = std::mem::take(&mut hunt.catches);
    let mut open: BTreeSet<usize> = catches.iter().flat_map(|it| it.prey.keys().copied()).collect();
    hunt.aim_at(open.clone());
    // A later catch may have what an earlier one has, too.
    catches.iter_mut().for_each(|catch| catch.prey.extend(hunt.prey_of(&catch.input, &[])));
    open.extend(prey);
    let mut extras = Vec::new();
    while let Some(best) = (0..catches.len()).rev().max_by_key(|&index| catches[index].prey.len()) {
        let catch = catches.swap_remove(best);
        let input = hunt.shrunk(&catch.input, catch.prey.keys().copied().collect());
        hunt.aim_at(open.clone());
        let prey = hunt.prey_of(&input, &[]);
        open.retain(|probe| !prey.contains_key(probe));
        catches.retain_mut(|other| {
            other.prey.retain(|probe, _| open.contains(probe));
            !other.prey.is_empty()
        });
        hunt.machine().run_briefly_recorded(&input);
        let kept = prey.values().filter_map(|it| if let Notice::With(key) = it { Some(key.clone()) } else { None });
        extras.push(Extra {
            function,
            input: SavedInput::of(hunt.machine()),
            kept: kept.collect(),
            probes: prey.into_keys().collect(),
        });
    }
    extras
}
