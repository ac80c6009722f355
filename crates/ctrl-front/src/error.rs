//! What is wrong with a source, and where.

use std::fmt;
use std::path::PathBuf;

use crate::File;

#[derive(Clone, Debug)]
pub struct Error {
    pub path: PathBuf,
    pub message: String,
    /// In the text; `None` if the file cannot be read.
    pub offset: Option<u32>,
    /// Its line and column, and the text of that line.
    place: Option<(u32, u32, String)>,
}

/// A longer line is not quoted.
const LONGEST_QUOTE: usize = 200;

impl Error {
    pub fn at(file: &File, offset: u32, message: impl Into<String>) -> Self {
        let (line, column) = file.place(offset);
        let place = Some((line, column, file.text.lines().nth(line as usize - 1).unwrap_or_default().to_owned()));
        Self { path: file.path.clone(), message: message.into(), offset: Some(offset), place }
    }

    pub fn about(path: impl Into<PathBuf>, message: impl ToString) -> Self {
        Self { path: path.into(), message: message.to_string(), offset: None, place: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some((line, column, text)) = &self.place else {
            return write!(f, "{}: {}", self.path.display(), self.message);
        };
        write!(f, "{}:{line}:{column}: error: {}", self.path.display(), self.message)?;
        let before = text.char_indices().take_while(|(at, _)| *at + 1 < *column as usize);
        let indent: String = before.map(|(_, char)| if char == '\t' { char } else { ' ' }).collect();
        if text.len() > LONGEST_QUOTE { Ok(()) } else { write!(f, "\n    {text}\n    {indent}^") }
    }
}

impl std::error::Error for Error {}
