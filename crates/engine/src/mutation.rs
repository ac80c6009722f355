//! Measures a suite on disk with mutants or named faults.

use std::path::Path;
use std::time::SystemTime;

use vouchsafe_c_suite::{Bench, Suite};
use vouchsafe_evidence::Mutation;
use vouchsafe_mutate::{Request, Subject, SuiteStage, measure};

use crate::check::empty_draft;
use crate::{Error, tables};

/// `None` if the request has nothing to do with the suite's source.
pub fn mutate(dir: &Path, request: &Request) -> Result<Option<Mutation>, Error> {
    if crate::ctrl::is_suite(dir) {
        return crate::ctrl::mutate(dir, request);
    }
    let (suite, started) = (Suite::open_existing(dir)?, SystemTime::now());
    let (source, flags, style) = (suite.source(), suite.flags()?, suite.style());
    if !request.concerns(&source) {
        return Ok(None);
    }
    let loaded = vouchsafe_c_front::load(&source, &flags)?;
    let program = &loaded.program;
    if !request.functions.is_empty() && !program.own_functions().any(|(_, it)| request.functions.contains(&it.name)) {
        return Ok(None);
    }
    let tabulated = tables::read(&suite, dir, program)?;
    let bench = Bench::of(&empty_draft((&source, &flags), program, &style, &tabulated), &suite)?;
    let mut measured = measure(
        &[Subject { home: source.clone(), source, flags, has_variants: false }],
        &SuiteStage { bench, program },
        request,
    )?;
    let own = tables::files(dir)?.into_iter().flatten().map(|(name, _)| name).chain(suite.written_files());
    measured.read.extend(own.map(|name| suite.dir().join(name)).chain(loaded.files.into_keys()));
    drop(suite);
    Ok(Some(measured.store(dir, started)?))
}
