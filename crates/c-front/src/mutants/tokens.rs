//! The tokens that the preprocessor makes of a file, and where each comes from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::ast::Outline;
use crate::compiler::Compiler;
use crate::{Error, line_starts, parse};

/// A byte of one of the user's files. The source is file 0.
pub type Spot = (usize, usize);

pub struct Token {
    pub text: Vec<u8>,
    pub follows_space: bool,
    /// An index into the items; `None` outside the source, or where its text is not clear.
    pub item: Option<usize>,
    /// `None` in the system's headers, and for a token that a macro has made.
    pub spelled: Option<Spot>,
}

/// A token of the source, or the outermost use of a macro.
pub struct Item {
    pub bytes: Range<usize>,
    pub tokens: Range<usize>,
    pub is_use: bool,
}

pub struct File {
    pub path: PathBuf,
    pub text: Vec<u8>,
    starts: Vec<usize>,
}

pub struct Tokens {
    pub all: Vec<Token>,
    pub items: Vec<Item>,
    pub files: Vec<File>,
}

impl File {
    fn new(path: PathBuf, text: &[u8]) -> Self {
        Self { path, text: text.to_vec(), starts: line_starts(text) }
    }

    /// The line and the column.
    pub fn place(&self, offset: usize) -> (u32, u32) {
        let line = self.starts.partition_point(|&start| start <= offset);
        (line as u32, (offset - self.starts[line - 1]) as u32 + 1)
    }
}

/// Clang's dump follows them, and we need the lines of the file.
pub fn without_line_directives(text: &[u8]) -> Vec<u8> {
    let is_directive = |line: &[u8]| {
        let rest = line.trim_ascii_start().strip_prefix(b"#").map(|rest| rest.trim_ascii_start());
        rest.is_some_and(|rest| rest.starts_with(b"line ") || rest.first().is_some_and(u8::is_ascii_digit))
    };
    let blank = |line: &[u8]| line.iter().map(|&byte| if byte.is_ascii_whitespace() { byte } else { b' ' }).collect();
    text.lines_with_terminator().flat_map(|line| if is_directive(line) { blank(line) } else { line.to_vec() }).collect()
}

/// Has each function evaluate what is stated of it, and gives the bytes that this adds.
pub fn state(compiler: &mut Compiler, stated: &[(&str, &str)]) -> Result<Vec<Range<usize>>, Error> {
    let mut insertions = Vec::new();
    if stated.is_empty() {
        return Ok(insertions);
    }
    let (unit, mut text, mut copied) = (parse(compiler)?, Vec::new(), 0);
    for body in Outline::new(&unit).bodies() {
        text.extend(&compiler.text[std::mem::replace(&mut copied, body.bytes.start + 1)..=body.bytes.start]);
        for (_, holds) in stated.iter().filter(|(function, _)| *function == body.function) {
            let start = text.len();
            text.extend(format!("(void)({});", holds.replace(['\n', '\r'], " ")).bytes());
            insertions.push(start..text.len());
        }
    }
    text.extend(&compiler.text[copied..]);
    *compiler = compiler.with_text(text, "");
    Ok(insertions)
}

/// A line of `-dump-tokens`.
struct Dumped<'a> {
    text: &'a [u8],
    follows_space: bool,
    place: &'a [u8],
    spelling: Option<&'a [u8]>,
}

fn dumped(mut dump: &[u8]) -> impl Iterator<Item = Dumped<'_>> {
    let records = std::iter::from_fn(move || {
        let (token, rest) = dump.split_once_str("\tLoc=<")?;
        let (places, rest) = rest.split_once_str(">\n")?;
        dump = rest;
        Some((token, places))
    });
    records.filter(|(token, _)| !token.starts_with(b"annot_")).filter_map(|(token, places)| {
        let token = token.split_once_str(" [UnClean='").map_or(token, |(clean, _)| clean);
        let (text, flags) = token.split_once_str(" '")?.1.rsplit_once_str("'\t")?;
        let spelled = places.strip_suffix(b">").and_then(|places| places.split_once_str(" <Spelling="));
        let (place, spelling) = spelled.map_or((places, None), |(place, spelling)| (place, Some(spelling)));
        Some(Dumped {
            text,
            follows_space: flags.contains_str("Space") || flags.contains_str("Start"),
            place,
            spelling,
        })
    })
}

impl Tokens {
    pub fn read(compiler: &Compiler) -> Result<Self, Error> {
        let (dump, (uses, files)) = std::thread::scope(|scope| {
            let dump = scope.spawn(|| compiler.token_dump(&without_line_directives(&compiler.text)));
            let unit = parse(compiler)?;
            let source = std::path::absolute(&compiler.source).unwrap_or_default();
            let headers = unit.user_files().into_iter().filter(|(path, _)| *path != source);
            let mut files = vec![File::new(source.clone(), &compiler.text)];
            files.extend(headers.map(|(path, text)| File::new(path, text)));
            Ok::<_, Error>((crate::join(dump)?, (Outline::new(&unit).macro_extents(), files)))
        })?;
        let mut tokens = Self { all: Vec::new(), items: Vec::new(), files };
        tokens.fill(&dump, &uses);
        Ok(tokens)
    }

    fn fill(&mut self, dump: &[u8], uses: &BTreeMap<usize, usize>) {
        let (files, mut numbers) = (&self.files, FxHashMap::default());
        let mut spot = |place| -> Option<Spot> {
            let [column, line, name] =
                <[&[u8]; 3]>::try_from(Vec::from_iter(<[u8]>::rsplitn_str(place, 3, ":"))).ok()?;
            let file = (*numbers.entry(name).or_insert_with(|| {
                let path = std::path::absolute(name.to_path().ok()?).ok()?;
                files.iter().position(|file| file.path == path)
            }))?;
            let number = |text: &[u8]| text.to_str().ok()?.parse::<usize>().ok()?.checked_sub(1);
            Some((file, files[file].starts.get(number(line)?)? + number(column)?))
        };
        for Dumped { text, follows_space, place, spelling } in dumped(dump).filter(|it| !it.text.is_empty()) {
            let (index, place) = (self.all.len(), spot(place).filter(|place| place.0 == 0));
            let spelled = place.and_then(|place| spelling.map_or(Some(place), &mut spot));
            let spelled =
                spelled.filter(|&(file, at)| files[file].text.get(at..).is_some_and(|it| it.starts_with(text)));
            match (place, self.items.last_mut()) {
                (Some((_, at)), Some(item)) if item.bytes.start == at && item.tokens.end == index => {
                    item.tokens.end += 1
                }
                (Some((_, at)), _) => {
                    let end =
                        if spelling.is_some() { uses.get(&at).copied() } else { spelled.map(|_| at + text.len()) };
                    let (bytes, is_use) = (at..end.unwrap_or(at), spelling.is_some());
                    self.items.push(Item { bytes, tokens: index..index + 1, is_use });
                }
                _ => {}
            }
            self.all.push(Token { text: text.to_vec(), follows_space, item: None, spelled });
        }
        let (source, mut done) = (&files[0].text, 0);
        for (index, item) in self.items.iter().enumerate() {
            let next = self.items.get(index + 1).map_or(source.len(), |next| next.bytes.start);
            // A macro's use may go on beyond what libclang records, or hold a directive.
            let is_open =
                item.is_use && source.get(item.bytes.end..next).is_none_or(|gap| gap.trim().starts_with(b"("));
            let has_directive = source[item.bytes.clone()].lines().any(|line| line.trim_start().starts_with(b"#"));
            if !(item.bytes.is_empty() || item.bytes.start < done || is_open || has_directive) {
                self.all[item.tokens.clone()].iter_mut().for_each(|token| token.item = Some(index));
                done = item.bytes.end;
            }
        }
    }

    pub fn text(&self, token: usize) -> &str {
        self.all.get(token).and_then(|token| token.text.to_str().ok()).unwrap_or_default()
    }

    pub fn item_of(&self, token: usize) -> Option<&Item> {
        Some(&self.items[self.all.get(token)?.item?])
    }

    pub fn line_of(&self, token: usize) -> u32 {
        self.item_of(token).map_or(0, |item| self.files[0].place(item.bytes.start).0)
    }

    /// The bytes of the source that give these tokens and no others.
    pub fn bytes_of(&self, tokens: &Range<usize>) -> Option<Range<usize>> {
        let (first, last) = (self.item_of(tokens.start)?, self.item_of(tokens.end - 1)?);
        (first.tokens.start == tokens.start && last.tokens.end == tokens.end)
            .then_some(first.bytes.start..last.bytes.end)
    }

    /// Whether it stands in the source's code, or in a macro's argument there, and not in a definition.
    pub fn is_written_here(&self, token: usize) -> bool {
        let spelled = self.all[token].spelled.zip(self.item_of(token));
        spelled.is_some_and(|((file, at), item)| file == 0 && item.bytes.contains(&at))
    }

    /// On one line, with the macros that the source spells if it can.
    pub fn quoted(&self, tokens: &Range<usize>) -> String {
        let spaced = |token: &Token| [if token.follows_space { &b" "[..] } else { &[] }, &token.text].concat();
        let text = match self.bytes_of(tokens).map(|bytes| &self.files[0].text[bytes]) {
            Some(text) if !["/*", "//", "#"].iter().any(|mark| text.contains_str(mark)) => text.to_vec(),
            _ => self.all[tokens.clone()].iter().flat_map(spaced).collect(),
        };
        Vec::from_iter(text.to_str_lossy().split_whitespace()).join(" ")
    }
}
