//! A model's suite on disk. Nothing is written over a file that is not as vouchsafe left it.

use std::collections::BTreeMap;
use std::path::Path;

use vouchsafe_c_suite::Folder;
use vouchsafe_evidence::{MODEL_EVIDENCE, ModelEvidence, text_digest};

use crate::Error;

pub fn is_model_suite(dir: &Path) -> bool {
    dir.join(MODEL_EVIDENCE).is_file()
}

pub fn read_evidence(dir: &Path) -> Result<ModelEvidence, Error> {
    let path = dir.join(MODEL_EVIDENCE);
    ModelEvidence::from_json(&std::fs::read(&path).map_err(Error::at(&path))?)
        .map_err(|cause| Error::refused(&path, cause))
}

/// Locks the folder, and gives the files that an earlier run wrote there. Any of those, or of `names`, must be ours.
pub fn claim<'a>(dir: &Path, names: impl IntoIterator<Item = &'a String>) -> Result<(Folder, Vec<String>), Error> {
    std::fs::create_dir_all(dir).map_err(Error::at(dir))?;
    let folder = Folder::lock(dir)?;
    let old = if is_model_suite(dir) { read_evidence(dir)?.written } else { BTreeMap::new() };
    let mut earlier = Vec::from_iter(old.keys().cloned());
    earlier.retain(|name| Path::new(name).components().all(|it| matches!(it, std::path::Component::Normal(_))));
    for name in names.into_iter().cloned().chain(earlier.clone()) {
        if folder.read(&name)?.is_some_and(|text| old.get(&name) != Some(&text_digest(&text))) {
            return Err(Error::refused(
                &dir.join(name),
                "vouchsafe did not write it, or it was edited; move it away, or give another --out",
            ));
        }
    }
    Ok((folder, earlier))
}

pub fn write(dir: &Path, files: BTreeMap<String, String>, evidence: &mut ModelEvidence) -> Result<(), Error> {
    let (mut folder, earlier) = claim(dir, files.keys())?;
    evidence.written = files.iter().map(|(name, text)| (name.clone(), text_digest(text.as_bytes()))).collect();
    earlier.iter().filter(|name| !files.contains_key(*name)).for_each(|name| folder.stage(name, None));
    if folder.read(".gitignore")?.is_none() {
        folder.stage(".gitignore", Some(b".vouchsafe-*\n".to_vec()));
    }
    files.into_iter().for_each(|(name, text)| folder.stage(&name, Some(text.into_bytes())));
    folder.stage(MODEL_EVIDENCE, Some(evidence.to_json().into_bytes()));
    Ok(folder.commit()?)
}
