//! One choice of inputs.

use vouchsafe_solve::Var;

/// The inputs that are set. The subject gives every other one a default when it first reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// Sorted by input.
    settings: Vec<(Var, u64)>,
}

impl Input {
    pub fn settings(&self) -> &[(Var, u64)] {
        &self.settings
    }

    pub fn get(&self, var: Var) -> Option<u64> {
        self.position(var).ok().map(|index| self.settings[index].1)
    }

    pub fn set(&mut self, var: Var, word: u64) {
        match self.position(var) {
            Ok(index) => self.settings[index].1 = word,
            Err(index) => self.settings.insert(index, (var, word)),
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Var) -> bool) {
        self.settings.retain(|&(var, _)| keeps(var));
    }

    pub fn with(&self, changes: &[(Var, u64)]) -> Self {
        let mut changed = self.clone();
        changes.iter().for_each(|&(var, word)| changed.set(var, word));
        changed
    }

    fn position(&self, var: Var) -> Result<usize, usize> {
        self.settings.binary_search_by_key(&var, |setting| setting.0)
    }
}

impl FromIterator<(Var, u64)> for Input {
    fn from_iter<I: IntoIterator<Item = (Var, u64)>>(settings: I) -> Self {
        let mut settings: Vec<_> = settings.into_iter().collect();
        settings.sort_by_key(|setting| setting.0);
        settings.dedup_by_key(|setting| setting.0);
        Self { settings }
    }
}
