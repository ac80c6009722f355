//! Runs a CTRL suite's tests against each mutant.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use rayon::prelude::*;
use vouchsafe_ctrl_exec::Image;
use vouchsafe_ctrl_suite::{Aim, Probe, ending_under, outlined};
use vouchsafe_evidence::{Ending, Fate, Mutant, Mutation};
use vouchsafe_mutate::{Measured, Request};

use super::suite::Suite;
use super::{import, tests};
use crate::Error;

pub(crate) fn mutate(dir: &Path, request: &Request) -> Result<Option<Mutation>, Error> {
    let (suite, started) = (Suite::open(dir)?, SystemTime::now());
    let source = suite.source();
    if !request.concerns(&source) {
        return Ok(None);
    } else if request.has_hygiene || request.faults.is_some() {
        return Err(Error::refused(dir, "--hygiene and --faults are only for C"));
    }
    let (unit, installation) = (suite.unit()?, import::installation(dir)?);
    let name_of = |id| &unit.outline.program.functions[outlined(id)].name;
    let functions = Vec::from_iter(
        unit.functions().filter(|&id| request.functions.is_empty() || request.functions.contains(name_of(id))),
    );
    if functions.is_empty() && !request.functions.is_empty() {
        return Ok(None);
    }
    let (entries, program, none) =
        (tests::stored(&suite, &unit, &installation)?, suite.program(&unit)?, BTreeSet::new());
    let (image, lines) = (
        Image::new(&program, installation.turned()),
        request.diff.as_ref().map(|diff| diff.lines_of(&source).unwrap_or(&none)),
    );
    let mutant = |(id, probe): (_, &Probe)| {
        let Aim::Mutant(change, kind, edit) = &probe.aim else { return None };
        lines.is_none_or(|lines| lines.contains(&edit.line)).then_some(())?;
        let mut reaching = Vec::from_iter(entries.iter().filter(|it| {
            it.passes() && it.run.executed.get(&id).is_some_and(|nodes| nodes.contains(&probe.statement))
        }));
        reaching.sort_by_key(|it| (it.function != Some(id), it.run.work));
        let kill = reaching
            .iter()
            .map(|it| (it.name(), ending_under(&image, it.name(), (probe.node, *change), it.run.work)))
            .find(|it| it.1 != Ending::Passes);
        let reached = reaching.len() as u32;
        let fate = kill
            .map_or(Fate::Survived { reached, infected: None }, |(by, test)| Fate::Killed { by: by.to_owned(), test });
        Some(Mutant {
            kind: *kind,
            file: source.to_string_lossy().into_owned(),
            line: edit.line,
            function: name_of(id).clone(),
            in_macro: None,
            edit: edit.clone(),
            fate,
        })
    };
    let probes = Vec::from_iter(
        functions.iter().flat_map(|&id| unit.outline.probes[id.as_u32() as usize].iter().map(move |probe| (id, probe))),
    );
    let mutation = Mutation {
        mutants: probes.into_par_iter().filter_map(mutant).collect(),
        failing: entries.iter().filter_map(|it| Some((it.name().to_owned(), it.run.failure.clone()?.1))).collect(),
        is_partial: request.diff.is_some() || !request.functions.is_empty(),
        ..Mutation::default()
    };
    let read = [source, suite.folder.path.join(Suite::test_file(&unit))]
        .into_iter()
        .chain(unit.read.iter().cloned())
        .collect();
    drop(suite);
    Ok(Some(Measured { mutation, proofs: Default::default(), read }.store(dir, started)?))
}
