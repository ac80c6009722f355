//! Makes a sequence short and plain while its run stays interesting.

use std::collections::BTreeSet;

use vouchsafe_model::{Move, Precedents, Target, Thoroughness, Value, resized};

use super::Lab;
use crate::Error;
use crate::script::{Guidance, Run};

/// So many edits are tried in one batch.
const BATCH: usize = 24;

#[derive(Clone, PartialEq)]
enum Edit {
    Remove(Vec<u32>),
    /// The fault of the move with this label goes, or strikes the first call from its site.
    Heal(u32),
    Hasten(u32),
    Set(u32, usize, Value),
    /// A name means something only if it is the same everywhere.
    Rename(Value, Value),
}

pub struct Shrinker<'a> {
    pub lab: &'a Lab<'a>,
    pub guidance: Guidance,
    pub thoroughness: Thoroughness,
    pub precedents: Option<&'a Precedents<'a>>,
    /// How many of a run's moves make it interesting, if it is.
    pub judge: &'a dyn Fn(&Run) -> Option<usize>,
    /// What it has spent and may spend, in the units of a run's cost.
    pub cost: u64,
    pub most_cost: u64,
}

impl Edit {
    fn apply(&self, moves: &mut Vec<Move>) {
        moves.retain(|it| !matches!(self, Self::Remove(labels) if labels.contains(&it.step.label)));
        for Move { step, injection } in moves {
            match (self, injection.as_mut().map(|it| &mut it.target)) {
                (Self::Heal(label), _) if *label == step.label => *injection = None,
                (Self::Hasten(label), Some(Target::Site { nth, .. })) if *label == step.label => *nth = 1,
                (Self::Set(label, index, value), _) if *label == step.label => step.arguments[*index] = value.clone(),
                (Self::Rename(old, new), _) => {
                    step.arguments.iter_mut().filter(|it| *it == old).for_each(|it| *it = new.clone())
                }
                _ => {}
            }
        }
    }
}

impl Shrinker<'_> {
    /// The interesting moves of each.
    fn attempt(&mut self, all: &[Vec<Move>]) -> Result<Vec<Option<Vec<Move>>>, Error> {
        let runs = self.lab.run(&self.guidance, all, self.thoroughness)?;
        self.cost += runs.iter().flatten().map(|run| run.cost).sum::<u64>();
        Ok(runs.into_iter().map(|run| run.and_then(|run| Some(run.moves((self.judge)(&run)?, true)))).collect())
    }

    /// Tries each edit alone, and then more and more of those that work together. Says whether any did.
    fn improve(&mut self, moves: &mut Vec<Move>, edits: &[Edit]) -> Result<bool, Error> {
        let mut has_changed = false;
        for batch in edits.chunks(BATCH) {
            let edited = |edits: &[&Edit]| {
                let mut copy = moves.clone();
                edits.iter().for_each(|edit| edit.apply(&mut copy));
                copy
            };
            let batch =
                Vec::from_iter(batch.iter().filter(|&it| self.cost < self.most_cost && edited(&[it]) != *moves));
            let alone = self.attempt(&Vec::from_iter(batch.chunks(1).map(edited)))?;
            let (good, results): (Vec<&Edit>, Vec<_>) =
                batch.into_iter().zip(alone).filter_map(|(edit, result)| Some((edit, result?))).unzip();
            let together = match self.attempt(&Vec::from_iter((good.len() > 1).then(|| edited(&good))))?.pop().flatten()
            {
                Some(all) => Some(all),
                None => self
                    .attempt(&Vec::from_iter((2..good.len()).map(|count| edited(&good[..count]))))?
                    .into_iter()
                    .flatten()
                    .next_back(),
            };
            if let Some(better) = together.into_iter().chain(results).min_by_key(Vec::len) {
                (*moves, has_changed) = (better, true);
            }
        }
        Ok(has_changed)
    }

    fn remove_moves(&mut self, moves: &mut Vec<Move>) -> Result<(), Error> {
        let mut size = moves.len().div_ceil(2);
        while size > 0 {
            let labels = Vec::from_iter(moves[..moves.len() - 1].iter().map(|it| it.step.label));
            let has_changed =
                self.improve(moves, &Vec::from_iter(labels.rchunks(size).map(|it| Edit::Remove(it.to_vec()))))?;
            size = if has_changed && size == 1 { 1 } else { (size / 2).min(moves.len().div_ceil(2)) };
        }
        Ok(())
    }

    /// For each argument, the `choice`th of the plainer values that it might have.
    fn plainer(&self, moves: &[Move], choice: usize) -> Vec<Edit> {
        let (model, mut edits) = (self.lab.model(), Vec::new());
        for step in moves.iter().map(|it| &it.step) {
            for (index, (value, parameter)) in
                step.arguments.iter().zip(&model.operations[step.operation].parameters).enumerate()
            {
                let (domain, size) = (&parameter.domain, value.size());
                let planned = self.precedents.map_or(BTreeSet::new(), |it| it.sizes(step.operation, index));
                let (plain, is_planned) = (1.clamp(domain.least, domain.most), planned.contains(&size));
                let plainer = match (value, choice) {
                    (Value::Object(id), 0) if id.step != 0 => domain
                        .class()
                        .and_then(|it| model.initial.extent(model, it).next())
                        .map(|it| Value::Object(it.id)),
                    (Value::Bool(true), 0) => Some(Value::Bool(false)),
                    (_, 0) if !domain.choices.is_empty() => Some(domain.choices[0].0.clone()),
                    (_, 0) if size != 0 => resized(domain, value, plain),
                    (_, 1) if !is_planned => planned.range(size..).next().and_then(|&it| resized(domain, value, it)),
                    (_, 2) if !is_planned && size.abs() > 2 => resized(domain, value, size / 2),
                    _ => None,
                };
                let edit = plainer.filter(|it| it != value).map(|new| match value {
                    Value::Bytes(_) if domain.choices.is_empty() => Edit::Rename(value.clone(), new),
                    _ => Edit::Set(step.label, index, new),
                });
                edits.extend(edit.filter(|it| !edits.contains(it)));
            }
        }
        edits
    }

    pub fn shrink(&mut self, mut moves: Vec<Move>) -> Result<Vec<Move>, Error> {
        let faults = |moves: &[Move], edit: fn(u32) -> Edit| {
            Vec::from_iter(moves.iter().filter(|it| it.injection.is_some()).map(|it| edit(it.step.label)))
        };
        for edit in [Edit::Heal, Edit::Hasten] {
            let edits = faults(&moves, edit);
            self.improve(&mut moves, &edits)?;
        }
        for _ in 0..3 {
            self.remove_moves(&mut moves)?;
            let edits = faults(&moves, Edit::Heal);
            let mut has_changed = self.improve(&mut moves, &edits)?;
            for choice in 0..3 {
                let edits = self.plainer(&moves, choice);
                has_changed |= self.improve(&mut moves, &edits)?;
            }
            if !has_changed {
                break;
            }
        }
        Ok(moves)
    }
}
