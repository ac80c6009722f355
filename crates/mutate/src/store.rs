//! Writes `mutation.json` and its proofs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vouchsafe_c_suite::{Folder, relative};
use vouchsafe_evidence::{Fate, MUTATION, MUTATION_FORMAT, Mutation, text_digest};

use crate::Error;

pub(crate) const PROOFS: &str = "equivalent/";

pub struct Measured {
    pub mutation: Mutation,
    /// Each script by its file's name.
    pub proofs: BTreeMap<String, String>,
    /// The files that it is true of.
    pub read: Vec<PathBuf>,
}

fn proofs_of(mutation: &Mutation) -> impl Iterator<Item = &String> {
    let proofs = mutation
        .mutants
        .iter()
        .filter_map(|it| if let Fate::Equivalent { proof, .. } = &it.fate { proof.as_ref() } else { None });
    proofs.filter(|name| name.strip_prefix(PROOFS).is_some_and(|rest| !rest.contains('/')))
}

impl Measured {
    /// Gives what this run has measured, with paths from `dir`. The file also keeps what an earlier run found of the
    /// other kind, mutants or named faults, if that is still true. `started` is when the run began to read.
    pub fn store(mut self, dir: &Path, started: std::time::SystemTime) -> Result<Mutation, Error> {
        std::fs::create_dir_all(dir).map_err(Error::at(dir))?;
        let mut folder = Folder::lock(dir)?;
        let from_here = |path: &str| relative(Path::new(path), &folder.path);
        let mutation = &mut self.mutation;
        (mutation.format, mutation.tool) =
            (MUTATION_FORMAT, concat!("vouchsafe ", env!("CARGO_PKG_VERSION")).to_owned());
        self.read.sort();
        self.read.dedup();
        for path in &self.read {
            let text = std::fs::read(path).map_err(Error::at(path))?;
            let modified = path.metadata().and_then(|it| it.modified()).map_err(Error::at(path))?;
            if (started..std::time::SystemTime::now()).contains(&modified) {
                return Err(Error::refused(path.display(), "it was changed during the run; run it again"));
            }
            mutation.rests_on.insert(relative(path, &folder.path)?, text_digest(&text));
        }
        let mut paths: BTreeMap<String, String> = BTreeMap::new();
        for path in mutation.mutants.iter_mut().flat_map(|it| it.edit.header.iter_mut().chain([&mut it.file])) {
            if !paths.contains_key(path) {
                paths.insert(path.clone(), from_here(path)?);
            }
            *path = paths[path].clone();
        }
        for test in mutation.hygiene.iter_mut().flatten() {
            let lines =
                std::mem::take(&mut test.own_lines).into_iter().map(|(file, lines)| Ok((from_here(&file)?, lines)));
            test.own_lines = lines.collect::<Result<_, Error>>()?;
        }

        let old = folder.read(MUTATION)?.map(|json| Mutation::from_json(&json)).transpose();
        let old = old
            .map_err(|cause| Error::refused(dir.join(MUTATION).display(), format!("{cause}; move it away")))?
            .unwrap_or_default();
        let mut stored = self.mutation.clone();
        if old.command == stored.command && old.stale_file(&folder.path).is_none() {
            let kept = old.clone();
            if stored.faults.is_some() {
                (stored.mutants, stored.hygiene, stored.is_partial) = (kept.mutants, kept.hygiene, kept.is_partial);
            } else {
                stored.faults = kept.faults;
            }
            stored.rests_on.extend(kept.rests_on);
        }
        let needed: std::collections::BTreeSet<&String> = proofs_of(&stored).collect();
        proofs_of(&old).filter(|name| !needed.contains(name)).for_each(|name| folder.stage(name, None));
        self.proofs.into_iter().for_each(|(name, script)| folder.stage(&name, Some(script.into_bytes())));
        folder.stage(MUTATION, Some(stored.to_json().into_bytes()));
        folder.commit()?;
        Ok(self.mutation)
    }
}
