//! What `mutate` has stored, with the very sources that it is about.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use vouchsafe_evidence::{Edit, MUTATION, Mutant, Mutation};

use crate::Error;
use crate::project::from_here;
use crate::text::{decode, line_bytes};

/// One `mutation.json`.
pub(crate) struct Measurement {
    pub dir: PathBuf,
    pub mutation: Mutation,
    /// By the path that the mutants give.
    texts: BTreeMap<String, Text>,
}

/// A source or a header that mutants edit.
pub(crate) struct Text {
    /// From the current folder.
    pub path: String,
    lines: Vec<Vec<u8>>,
}

/// The mutants that edit one text, each with its index.
pub(crate) struct Edited<'a> {
    pub text: &'a Text,
    pub mutants: Vec<(usize, &'a Mutant)>,
}

fn edited_file(mutant: &Mutant) -> &String {
    mutant.edit.header.as_ref().unwrap_or(&mutant.file)
}

impl Measurement {
    /// The inner error says why it is out of date.
    pub fn load(dir: &Path) -> Result<Result<Self, String>, Error> {
        let path = dir.join(MUTATION);
        let json = fs::read(&path).map_err(Error::at(&path))?;
        let mutation = Mutation::from_json(&json).map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
        if let Some(name) = mutation.stale_file(dir) {
            let file = from_here(&dir.join(name));
            return Ok(Err(format!("{file} has changed since {} was written; run `vouchsafe mutate`", path.display())));
        }
        let mut texts = BTreeMap::new();
        for name in mutation.mutants.iter().map(edited_file) {
            if !mutation.rests_on.contains_key(name) {
                return Err(Error::refused(&path, format!("it has a mutant of {name}, and no digest of that file")));
            } else if !texts.contains_key(name) {
                let file = dir.join(name);
                let lines = line_bytes(&fs::read(&file).map_err(Error::at(&file))?).map(<[u8]>::to_vec).collect();
                texts.insert(name.clone(), Text { path: from_here(&file), lines });
            }
        }
        Ok(Ok(Self { dir: dir.to_owned(), mutation, texts }))
    }

    /// What its tests are called.
    pub fn name(&self) -> String {
        self.mutation.command.clone().unwrap_or_else(|| from_here(&self.dir))
    }

    pub fn edited(&self) -> Vec<Edited<'_>> {
        let mut all: BTreeMap<_, _> =
            self.texts.iter().map(|(name, text)| (name, Edited { text, mutants: Vec::new() })).collect();
        for (index, mutant) in self.mutation.mutants.iter().enumerate() {
            all.entry(edited_file(mutant)).and_modify(|it| it.mutants.push((index, mutant)));
        }
        all.into_values().collect()
    }
}

impl Text {
    fn bytes(&self, line: u32) -> &[u8] {
        self.lines.get((line as usize).wrapping_sub(1)).map_or(&[], Vec::as_slice)
    }

    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    pub fn line(&self, number: u32) -> String {
        decode(self.bytes(number))
    }

    /// What stands before an edit on its first line, and after it on its last.
    pub fn around(&self, edit: &Edit) -> (String, String) {
        let first = self.bytes(edit.line);
        let before = decode(&first[..first.len().min((edit.column as usize).saturating_sub(1))]);
        let (lines, tail) =
            (edit.original.matches('\n').count() as u32, edit.original.rsplit('\n').next().unwrap_or_default());
        let skipped = tail.chars().count() + if lines == 0 { before.chars().count() } else { 0 };
        (before, self.line(edit.line.saturating_add(lines)).chars().skip(skipped).collect())
    }
}
