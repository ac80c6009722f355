//! Runs tests on several benches at once.

use fixedbitset::FixedBitSet;
use vouchsafe_replay::{Bench, Objection, Product};
use vouchsafe_run::jail::{Allowance, Walls, with_own_descriptors};

use crate::Error;

/// Each with the index of its item.
type Outcomes<R> = Vec<(usize, Result<R, Objection>)>;

#[derive(Clone, Copy, Default)]
pub struct Workers {
    /// 0 for one on each core.
    pub jobs: usize,
    /// `None` for the best that the host allows.
    pub walls: Option<Walls>,
    pub allowance: Allowance,
}

impl Workers {
    /// The outcome of each item, in order. Each bench gets every nth, with a state of its own. With `stops_early`, a
    /// bench leaves out all after its first objection.
    pub(crate) fn each<T: Sync, R: Send, S: Default>(
        self,
        (product, wanted): (&Product, &FixedBitSet),
        items: &[T],
        stops_early: bool,
        work: impl Fn(&mut Bench, &mut S, &T) -> Result<R, vouchsafe_replay::Error> + Sync,
    ) -> Result<Outcomes<R>, Error> {
        let jobs = if self.jobs == 0 { std::thread::available_parallelism().map_or(1, usize::from) } else { self.jobs }
            .min(items.len());
        let share = |number: usize| {
            let (mut bench, mut state, mut outcomes) =
                (Bench::new(product, self.allowance, self.walls, wanted.clone())?, S::default(), Vec::new());
            for (index, item) in items.iter().enumerate().skip(number).step_by(jobs) {
                match work(&mut bench, &mut state, item) {
                    Ok(result) => outcomes.push((index, Ok(result))),
                    Err(vouchsafe_replay::Error::Test(objection)) => outcomes.push((index, Err(objection))),
                    Err(vouchsafe_replay::Error::Io(cause)) => return Err(cause),
                }
                if stops_early && outcomes.last().is_some_and(|it| it.1.is_err()) {
                    break;
                }
            }
            Ok(outcomes)
        };
        let mut outcomes = Vec::from_iter(
            with_own_descriptors(jobs, share).into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten(),
        );
        outcomes.sort_by_key(|it| it.0);
        Ok(outcomes)
    }

    /// With the walls settled.
    pub(crate) fn settled(self) -> Result<Self, Error> {
        let walls = self.walls.map_or_else(|| vouchsafe_run::jail::Jail::new(self.allowance).map(|it| it.walls), Ok)?;
        Ok(Self { walls: Some(walls), ..self })
    }
}
