//! Mutants in the JSON of mutation-testing-elements, version 2, which Stryker's viewers read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use vouchsafe_evidence::{Ending, Fate, Mutant};

use crate::mutation::{Edited, Text};
use crate::{Project, change_words, fate_words};

/// Viewers count in UTF-16, from 1, and the end is the first place after the edit.
fn location(text: &Text, mutant: &Mutant) -> Value {
    let (edit, width) = (&mutant.edit, |text: &str| text.encode_utf16().count());
    let start = 1 + width(&text.around(edit).0);
    let end = edit.original.rsplit_once('\n').map_or(start + width(&edit.original), |(_, tail)| 1 + width(tail));
    let last = edit.line as usize + edit.original.matches('\n').count();
    json!({ "start": { "line": edit.line, "column": start }, "end": { "line": last, "column": end } })
}

fn status(fate: &Fate) -> &'static str {
    match fate {
        Fate::Killed { test: Ending::Hangs, .. } => "Timeout",
        Fate::Killed { .. } => "Killed",
        Fate::Survived { reached: 0, .. } => "NoCoverage",
        Fate::Survived { .. } => "Survived",
        Fate::Equivalent { .. } => "Ignored",
    }
}

pub fn render(project: &Project) -> String {
    let (mut files, mut test_files) = (BTreeMap::<&str, (&Text, Vec<Value>)>::new(), BTreeMap::new());
    for (number, measurement) in project.measurements.iter().enumerate() {
        let (test_id, mut tests) = (|name: &str| format!("{number}-{name}"), BTreeSet::new());
        for Edited { text, mutants } in measurement.edited() {
            for (index, mutant) in mutants {
                let killer = if let Fate::Killed { by, .. } = &mutant.fate { Some(by.as_str()) } else { None };
                tests.extend(killer);
                files.entry(&text.path).or_insert((text, Vec::new())).1.push(json!({
                    "id": format!("{number}-{index}"),
                    "mutatorName": mutant.kind.words(),
                    "description": change_words(mutant),
                    "replacement": mutant.edit.replacement,
                    "location": location(text, mutant),
                    "status": status(&mutant.fate),
                    "statusReason": fate_words(&mutant.fate),
                    "killedBy": Vec::from_iter(killer.map(test_id)),
                }));
            }
        }
        let tests = Vec::from_iter(tests.into_iter().map(|name| json!({ "id": test_id(name), "name": name })));
        test_files.insert(measurement.dir.display().to_string(), json!({ "tests": tests }));
    }
    let file = |(path, (text, mutants)): (_, (&Text, _))| {
        let source: String = (1..=text.line_count()).map(|number| text.line(number) + "\n").collect();
        (path, json!({ "language": "c", "source": source, "mutants": mutants }))
    };
    let report = json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "vouchsafe", "version": env!("CARGO_PKG_VERSION") },
        "files": BTreeMap::from_iter(files.into_iter().map(file)),
        "testFiles": test_files,
    });
    format!("{report}\n")
}
