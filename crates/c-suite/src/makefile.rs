//! The suite's Makefile.

use crate::folder::COMMITTED;
use crate::layout::{BUILD_FOLDER, Layout};
use crate::{Error, flags};

const TEMPLATE: &str = include_str!("../runtime/Makefile.in");

pub fn makefile(layout: &Layout) -> Result<String, Error> {
    // The template's odd pieces are names, so no value is ever searched for names itself.
    let mut text = String::new();
    for (index, piece) in TEMPLATE.split('%').enumerate() {
        text += &match piece {
            _ if index % 2 == 0 => piece.to_owned(),
            "SOURCE" => quoted(&layout.source)?,
            "SOURCE_FLAGS" => words(&layout.flags)?,
            "MACHINE_FLAGS" => words(&flags::machine_flags(&layout.flags))?,
            "SUITE_FLAGS" => flags::SUITE_FLAGS.join(" "),
            "BUILD" => BUILD_FOLDER.to_owned(),
            "PROGRAM" => layout.program(),
            "CALL_SITES" => layout.call_sites(),
            "TABLES" => layout.tables(),
            "COMMITTED" => COMMITTED.to_owned(),
            "UNITY" => layout
                .unity
                .as_deref()
                .map_or(Ok(String::new()), |dir| Ok::<_, Error>(format!("UNITY_DIR = {}", quoted(dir)?)))?,
            "DEPENDENCIES" => dependencies(layout).to_owned(),
            _ => unreachable!("the template has no field {piece}"),
        };
    }
    Ok(text.replace(" = \n", " =\n").replace("\n\n\n", "\n\n"))
}

/// Whether make can read a path from a compiler's dependency file.
pub fn can_depend_on(path: &str) -> bool {
    !path.contains([':', ';', '=', '%', '|', '\\', '*', '?', '[', '(', '\t'])
}

fn dependencies(layout: &Layout) -> &'static str {
    let paths = layout.flags.iter().filter(|flag| !flag.starts_with('-') || flag.starts_with("-I"));
    if !paths.chain([&layout.source]).all(|path| can_depend_on(path)) {
        "# Make cannot read these paths from a dependency file, so it always compiles.\n$(BUILD)/tests.o: call-sites"
    } else {
        "-include $(BUILD)/tests.d"
    }
}

fn words(words: &[String]) -> Result<String, Error> {
    Ok(words.iter().map(|word| quoted(word)).collect::<Result<Vec<_>, _>>()?.join(" "))
}

/// As one word of a shell command, in the value of a make variable.
pub fn quoted(word: &str) -> Result<String, Error> {
    if word.contains(['\n', '\r']) {
        Err(Error::Unwritable(word.to_owned(), "a Makefile cannot hold a line break"))
    } else if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=+,:".contains(c)) {
        Ok(word.to_owned())
    } else {
        Ok(format!("'{}'", word.replace('\'', r"'\''").replace('$', "$$").replace('#', "$(HASH)")))
    }
}
