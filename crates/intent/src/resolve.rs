//! Finds the functions that each assumption is about, and compiles its predicates together with the source.

use std::collections::BTreeMap;
use std::path::Path;

use vouchsafe_c_front::{Error as FrontError, Loaded};
use vouchsafe_ir::{FunctionId, Passing, Program, TypeKind};

use crate::entry::{Assumption, Claim, Scope};
use crate::predicate::{Predicate, Subject};
use crate::{Assumed, BufferLength, Error, Problem, effects};

const PREFIX: &str = "vs_assumption_";
/// Stands for a piece's name until its index is known.
const UNNAMED: &str = "\0";

/// One function of an appendix. Its index there gives its name.
struct Piece<'a> {
    assumption: &'a Assumption,
    /// The function that a predicate is about, or the type that a probe is about.
    about: String,
    text: String,
    /// Of an invariant: a second predicate, which null does not satisfy.
    strict: String,
    length: Option<BufferLength>,
}

struct Compiler<'a> {
    source: &'a Path,
    flags: &'a [String],
    problems: &'a mut Vec<Problem>,
}

/// `plain` is the source alone. What is given back means nothing if there are new `problems`.
pub fn compile(
    source: &Path,
    flags: &[String],
    plain: Loaded,
    assumptions: &[Assumption],
    problems: &mut Vec<Problem>,
) -> Result<(Loaded, Vec<Assumed>, String), Error> {
    let mut compiler = Compiler { source, flags, problems };
    let mut predicates = Vec::new();
    for assumption in assumptions {
        let Scope::Functions(names) = &assumption.scope else { continue };
        for (_, name) in names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name)) {
            let function = plain.program.own_functions().find(|(_, function)| function.name == *name);
            let subject = function.and_then(|(_, function)| Subject::new(&plain.program, function));
            let subject = subject.ok_or_else(|| format!("is stale: the file defines no function `{name}`"));
            let piece = subject.and_then(|it| piece(assumption, name, &it, &it.claim(&assumption.claim)?));
            predicates.extend(compiler.noting(assumption, piece));
        }
    }
    predicates.extend(compiler.invariants(assumptions)?);
    let Some(loaded) = compiler.load(&mut predicates)? else { return Ok((plain, Vec::new(), String::new())) };
    let assumed =
        |(index, piece): (usize, &Piece<'_>)| compiler.noting(piece.assumption, assumed(&loaded.program, index, piece));
    let assumed = predicates.iter().enumerate().filter_map(assumed).collect();
    Ok((loaded, assumed, appendix(&predicates)))
}

fn piece<'a>(
    assumption: &'a Assumption,
    function: &str,
    subject: &Subject<'_>,
    predicate: &Predicate,
) -> Result<Piece<'a>, String> {
    let text = subject.definition(UNNAMED, predicate)?;
    Ok(Piece { assumption, about: function.to_owned(), text, strict: String::new(), length: predicate.length })
}

impl Compiler<'_> {
    fn noting<T>(&mut self, assumption: &Assumption, result: Result<T, String>) -> Option<T> {
        result.map_err(|cause| self.problems.push(assumption.problem(cause))).ok()
    }

    /// Only clang knows what a type's name stands for, so it is first asked with a function that takes that type.
    fn invariants<'a>(&mut self, assumptions: &'a [Assumption]) -> Result<Vec<Piece<'a>>, Error> {
        let probe = |assumption: &'a Assumption| {
            let Scope::Record(name) = &assumption.scope else { return None };
            let text = format!("static void {UNNAMED}_type({name} *vs_it) {{ (void)sizeof *vs_it; }}\n");
            Some(Piece { assumption, about: name.clone(), text, strict: String::new(), length: None })
        };
        let mut probes = assumptions.iter().filter_map(probe).collect();
        let Some(Loaded { program, .. }) = self.load(&mut probes)? else { return Ok(Vec::new()) };
        let mut pieces = Vec::new();
        for (index, probe) in probes.iter().enumerate() {
            pieces.extend(self.noting(probe.assumption, invariant(&program, index, probe)).into_iter().flatten());
        }
        Ok(pieces)
    }

    /// Drops and reports the pieces that do not compile. `None` if none is left.
    fn load(&mut self, pieces: &mut Vec<Piece<'_>>) -> Result<Option<Loaded>, Error> {
        while !pieces.is_empty() {
            let error = match vouchsafe_c_front::load_with(self.source, self.flags, &appendix(pieces)) {
                Ok(loaded) => return Ok(Some(loaded)),
                Err(error) => error,
            };
            let mut complaints =
                if let FrontError::Compile { message, .. } = &error { complaints(message) } else { BTreeMap::new() };
            complaints.split_off(&pieces.len());
            if complaints.is_empty() {
                return Err(error.into());
            }
            for (&index, complaint) in &complaints {
                let Piece { assumption, about, .. } = &pieces[index];
                self.problems.push(assumption.problem(format!("is stale: for `{about}`, clang says: {complaint}")));
            }
            complaints.keys().rev().for_each(|&index| drop(pieces.remove(index)));
        }
        Ok(None)
    }
}

fn appendix(pieces: &[Piece<'_>]) -> String {
    let named = |(index, piece): (usize, &Piece<'_>)| {
        let name = format!("{PREFIX}{index}");
        let [text, strict] = [&piece.text, &piece.strict].map(|text| text.replacen(UNNAMED, &name, 1));
        format!("#line 1 \"{name}\"\n{text}{strict}")
    };
    pieces.iter().enumerate().map(named).collect()
}

/// The first error in each piece.
fn complaints(message: &str) -> BTreeMap<usize, &str> {
    let complaint = |line| {
        let (place, complaint) = str::strip_prefix(line, PREFIX)?.split_once("error: ")?;
        Some((place.split([':', '(']).next()?.parse().ok()?, complaint))
    };
    message.lines().rev().filter_map(complaint).collect()
}

fn function_named(program: &Program, name: &str) -> Result<FunctionId, String> {
    let found = program.functions.iter().find(|(_, function)| function.name == name && function.body.is_some());
    found.map(|(id, _)| id).ok_or_else(|| "is lost when it is compiled with the file's macros".to_owned())
}

fn invariant<'a>(program: &Program, index: usize, probe: &Piece<'a>) -> Result<Vec<Piece<'a>>, String> {
    let (Piece { assumption, about: spelled, .. }, types) = (probe, &program.types);
    let Claim::Holds(holds) = &assumption.claim else { return Ok(Vec::new()) };
    let probed = &program.functions[function_named(program, &format!("{PREFIX}{index}_type"))?];
    let record = probed.ty.and_then(|ty| types.pointee(types.signature(ty)?.params.first()?.ty));
    let record = record.filter(|&ty| matches!(types[ty].kind, TypeKind::Record { .. }));
    let record = record.ok_or_else(|| format!("is stale: `{spelled}` is not a struct or union"))?;
    let pieces = program.own_functions().filter_map(|(_, function)| {
        let subject = Subject::new(program, function)?;
        let [lax, strict] = [false, true].map(|is_strict| subject.invariant(record, spelled, holds, is_strict));
        let strict = subject.definition(&format!("{UNNAMED}_strict"), &strict?);
        Some(
            piece(assumption, &function.name, &subject, &lax?).and_then(|piece| Ok(Piece { strict: strict?, ..piece })),
        )
    });
    let pieces = pieces.collect::<Result<Vec<_>, _>>()?;
    if pieces.is_empty() { Err(format!("is stale: no function of the file takes a `{spelled}`")) } else { Ok(pieces) }
}

fn assumed(program: &Program, index: usize, piece: &Piece<'_>) -> Result<Assumed, String> {
    let (function, predicate) =
        (function_named(program, &piece.about)?, function_named(program, &format!("{PREFIX}{index}"))?);
    let [own, checking] =
        [function, predicate].map(|id| program.functions[id].body.as_ref().expect("it was found by its body"));
    effects::check(program, checking)?;
    // The address of a result takes a register, which may push a struct that would have had it into memory.
    if !own.params.iter().filter(|slot| slot.passing != Passing::Result).eq(&checking.params) {
        return Err(format!(
            "cannot be checked: `{}` returns a struct and takes one that just misses the registers",
            piece.about
        ));
    }
    let Assumption { name, stated_at, .. } = piece.assumption;
    Ok(Assumed {
        name: name.clone(),
        text: piece.assumption.text(),
        stated_at: stated_at.clone(),
        function,
        predicate,
        strict_predicate: function_named(program, &format!("{PREFIX}{index}_strict")).ok(),
        length: piece.length,
        is_expression: matches!(
            piece.assumption,
            Assumption { scope: Scope::Functions(_), claim: Claim::Holds(_), .. }
        ),
    })
}
