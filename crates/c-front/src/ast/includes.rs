//! The user's headers that define functions, and what each needs before it to be read on its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clang_sys::*;
use vouchsafe_ir::Origin;

use super::Outline;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub path: PathBuf,
    /// Flags that stand for what the source defines and includes before it.
    pub context: Vec<String>,
}

/// Something that the preprocessor met, and the file that it stands in.
enum Directive {
    Include {
        within: PathBuf,
        file: PathBuf,
        is_system: bool,
        spelled: String,
    },
    /// In the source itself, as a flag.
    Define(String),
}

impl Outline<'_> {
    pub fn headers_with_functions(&self) -> Vec<Header> {
        let (unit, mut directives, mut defining) = (self.unit, Vec::new(), BTreeSet::new());
        for cursor in unit.root().children() {
            let origin = self.origin(cursor);
            match cursor.kind() {
                _ if origin == Origin::System => {}
                CXCursor_InclusionDirective => {
                    let (Some(within), Some((file, is_system))) =
                        (unit.file_of(cursor.location()), unit.included_by(cursor))
                    else {
                        continue;
                    };
                    directives.push(Directive::Include { within, file, is_system, spelled: cursor.name() });
                }
                CXCursor_MacroDefinition if origin == Origin::File && !cursor.is_function_like_macro() => {
                    let Some(extent) = self.extent(cursor) else { continue };
                    let text = String::from_utf8_lossy(
                        &unit.main_text()[extent.start.offset as usize..extent.end.offset as usize],
                    );
                    let value = text.get(cursor.name().len()..).filter(|value| !value.contains(['\n', '\r']));
                    directives
                        .extend(value.map(|value| Directive::Define(format!("-D{}={}", cursor.name(), value.trim()))));
                }
                CXCursor_FunctionDecl
                    if origin == Origin::Header
                        && cursor.is_definition()
                        && !unit.is_in_appendix(cursor.location()) =>
                {
                    defining.extend(unit.file_of(cursor.location()))
                }
                _ => {}
            }
        }
        // For each file, its first inclusion.
        let mut firsts: BTreeMap<&PathBuf, (usize, &PathBuf)> = BTreeMap::new();
        for (index, directive) in directives.iter().enumerate() {
            if let Directive::Include { within, file, .. } = directive {
                firsts.entry(file).or_insert((index, within));
            }
        }
        let header = |path: &PathBuf| {
            let includers = std::iter::successors(Some(path), |file| Some(firsts.get(file)?.1)).take(firsts.len() + 1);
            let includers: Vec<&PathBuf> = includers.collect();
            let context = directives[..firsts.get(path)?.0].iter().flat_map(|directive| match directive {
                Directive::Define(flag) => vec![flag.clone()],
                Directive::Include { within, file, .. }
                    if !includers.contains(&within) || includers.contains(&file) =>
                {
                    Vec::new()
                }
                // By its path it would no longer be the system's.
                Directive::Include { is_system: true, spelled, .. } => vec!["-include".to_owned(), spelled.clone()],
                Directive::Include { file, .. } => vec!["-include".to_owned(), file.to_string_lossy().into_owned()],
            });
            Some(Header { path: path.clone(), context: context.collect() })
        };
        defining.iter().filter_map(header).collect()
    }
}
