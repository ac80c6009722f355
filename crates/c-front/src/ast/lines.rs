//! Undoes `#line`, which debug locations follow and an editor does not.

use rustc_hash::FxHashMap;

use crate::libclang::Unit;

pub struct Lines {
    /// By the last part of the presumed file's name, and the presumed line.
    physical: FxHashMap<Vec<u8>, FxHashMap<u32, Vec<u32>>>,
}

fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// The offset of each line, whatever ends the lines.
pub fn line_starts(text: &[u8]) -> Vec<usize> {
    let ends_line = |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    std::iter::once(0).chain((0..text.len()).filter(ends_line).map(|at| at + 1)).collect()
}

impl Lines {
    pub fn new(unit: &Unit) -> Self {
        let mut physical: FxHashMap<_, FxHashMap<_, Vec<_>>> = FxHashMap::default();
        for (line, start) in (1..).zip(line_starts(unit.main_text())) {
            let (file, presumed) = unit.presumed(start as u32);
            physical.entry(base_name(file.as_bytes()).to_vec()).or_default().entry(presumed).or_default().push(line);
        }
        Self { physical }
    }

    /// `None` if the place is not in the file under test. Of several lines with one number, the closest to `near`.
    pub fn physical(&self, file: &[u8], presumed: u32, near: u32) -> Option<u32> {
        let lines = self.physical.get(String::from_utf8_lossy(base_name(file)).as_bytes())?.get(&presumed)?;
        lines.iter().copied().min_by_key(|line| line.abs_diff(near))
    }
}
