//! A suite that is on disk.

use std::path::{Path, PathBuf};

use crate::chunks::{self, Grain};
use crate::folder::Folder;
use crate::layout::{FINDINGS, Layout};
use crate::manifest::{self, Manifest};
use crate::merge::{self, OldChunk, OldFile};
use crate::{Error, Style, Test, flags, lexer};

/// No other run can change it while this one has it.
pub struct Suite {
    pub(crate) folder: Folder,
    pub(crate) manifest: Manifest,
    /// Of the files that users edit, as they were when it was opened.
    opened_with: String,
}

/// A test in the suite's test file.
#[derive(Clone, Debug)]
pub struct StoredTest {
    pub name: String,
    /// With its comment.
    pub text: String,
    /// Of its code, without comments and white space.
    pub digest: String,
    pub line: usize,
    /// The user wrote or edited it.
    pub is_users: bool,
    /// Nothing of the user's that it may need stands between the head of the file and it.
    pub is_independent: bool,
    /// It may leave a function of the source other than by its return.
    pub may_abandon: bool,
}

impl StoredTest {
    /// Unity calls it by the name of its function.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || name.strip_prefix("test_") == Some(&self.name)
    }

    /// The names that it calls or passes to a macro, in order.
    pub fn calls(&self) -> Vec<String> {
        let code = lexer::code(self.text.as_bytes());
        code.windows(2).filter(|it| it[1].is("(")).filter_map(|it| it[0].word().map(str::to_owned)).collect()
    }

    /// The functions of the source that it replaces.
    pub fn stubbed(&self) -> Vec<String> {
        lexer::first_arguments(self.text.as_bytes(), |name| name == "STUB_INSTEAD")
    }

    /// All that stands before its code.
    pub fn comment(&self) -> &str {
        &self.text[..lexer::code(self.text.as_bytes()).first().map_or(0, |token| token.start)]
    }

    pub fn under_comment(&self, comment: &str) -> String {
        [comment, &self.text[self.comment().len()..]].concat()
    }
}

/// Equal for texts that differ only in comments and white space.
pub fn code_digest(text: &[u8]) -> String {
    manifest::digest(&lexer::code(text).iter().map(|token| token.text).collect::<Vec<_>>().join(&b' '))
}

fn may_abandon(text: &[u8]) -> bool {
    let leaves = |word: &str| matches!(word, "CHECK_STOPS_IN" | "CHECK_HANGS") || word.ends_with("longjmp");
    lexer::code(text).iter().filter_map(|token| token.word()).any(leaves)
}

impl Suite {
    /// Waits for any other run that has the folder. `None` if no suite is there.
    pub fn open(dir: &Path) -> Result<Option<Self>, Error> {
        if !dir.exists() {
            return Ok(None);
        }
        let folder = Folder::lock(dir)?;
        Manifest::read(&folder)?.map(|manifest| Self::new(folder, manifest)).transpose()
    }

    pub fn open_existing(dir: &Path) -> Result<Self, Error> {
        Self::open(dir)?.ok_or_else(|| Error::refused(dir, format!("no suite is here: {} is missing", manifest::NAME)))
    }

    pub(crate) fn new(folder: Folder, manifest: Manifest) -> Result<Self, Error> {
        let mut suite = Self { folder, manifest, opened_with: String::new() };
        suite.opened_with = suite.seal()?;
        Ok(suite)
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::new(self.dir(), self.manifest.source.clone(), self.manifest.flags.clone(), self.manifest.unity.clone())
    }

    /// Canonical.
    pub fn dir(&self) -> &Path {
        &self.folder.path
    }

    pub fn source(&self) -> PathBuf {
        crate::layout::resolved(&self.dir().join(&self.manifest.source))
    }

    /// With absolute paths.
    pub fn flags(&self) -> Result<Vec<String>, Error> {
        flags::absolute(&self.manifest.flags, self.dir())
    }

    pub fn style(&self) -> Style {
        self.manifest.unity.as_ref().map_or(Style::Plain, |unity| Style::Unity(self.dir().join(unity)))
    }

    /// Refuses the suite of another file, and says whether it is built as it would be with these flags.
    pub fn is_built_as(&self, source: &Path, flags: &[String], style: &Style) -> Result<bool, Error> {
        let (old, new) = (&self.manifest, Layout::of(source, flags, style, self.dir())?);
        if old.source != new.source {
            let reason = format!(
                "this is the suite of {}, not of {}; use another folder or, if the file has moved, correct \"source\" here",
                old.source, new.source
            );
            return Err(self.folder.refuse(manifest::NAME, reason));
        }
        Ok(old.flags == new.flags && old.unity == new.unity)
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.folder.read(name)
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn into_folder(self) -> Folder {
        self.folder
    }

    /// Writes a file that is the user's from then on.
    pub fn put(&mut self, name: &str, text: Vec<u8>) -> Result<(), Error> {
        self.folder.stage(name, Some(text));
        self.folder.commit()?;
        self.opened_with = self.seal()?;
        Ok(())
    }

    pub fn test_file(&self) -> String {
        self.layout().tests()
    }

    /// Those that hold its tests and its stubs.
    pub fn written_files(&self) -> [String; 2] {
        [self.layout().tests(), self.layout().stubs()]
    }

    fn seal(&self) -> Result<String, Error> {
        let read = |name: String| Ok::<_, Error>(self.read(&name)?.unwrap_or_default());
        Ok(manifest::seal(&read(self.layout().tests())?, &read(self.layout().stubs())?))
    }

    pub(crate) fn is_edited_meanwhile(&self) -> Result<bool, Error> {
        Ok(self.seal()? != self.opened_with)
    }

    /// Whether its tests and stubs are as the last run left them, and no generated file is missing.
    pub fn is_intact(&self) -> bool {
        self.manifest.seal == self.opened_with && self.manifest.files().all(|name| self.dir().join(name).exists())
    }

    pub(crate) fn old_file(&self, name: &str, grain: Grain) -> Result<OldFile, Error> {
        let Some(text) = self.read(name)? else { return Ok(OldFile::default()) };
        if !self.manifest.lists(name) {
            return Err(self.in_the_way(name));
        }
        let chunks = chunks::split(&text, grain).map_err(|unclosed| {
            self.folder.refuse(name, format!("what starts on line {} is never closed; mend it first", unclosed.line))
        })?;
        let chunks =
            chunks.into_iter().map(|chunk| OldChunk { is_users: !self.manifest.generated(name, &chunk.text), chunk });
        Ok(OldFile { chunks: chunks.collect() })
    }

    pub(crate) fn in_the_way(&self, name: &str) -> Error {
        let whose = if self.manifest.lists(name) { "it has been edited" } else { "vouchsafe did not write it" };
        self.folder.refuse(name, format!("{whose}, and the suite needs a new file of this name; move it away"))
    }

    /// Gives the reproducers that the suite already has the text that they have there, line numbers and all.
    pub fn keep_comments(&self, findings: &mut [Test]) -> Result<(), Error> {
        if self.manifest.lists(FINDINGS) {
            let file = self.old_file(FINDINGS, Grain::Declaration)?;
            for finding in findings {
                let digest = code_digest(finding.text.as_bytes());
                let old = file.generated().find(|old| code_digest(old) == digest);
                old.into_iter().for_each(|old| finding.text = String::from_utf8_lossy(old).into_owned());
            }
        }
        Ok(())
    }

    /// In the order of the file.
    pub fn tests(&self) -> Result<Vec<StoredTest>, Error> {
        let file = self.old_file(&self.test_file(), Grain::Declaration)?;
        let helpers_abandon = file.users().any(|chunk| merge::test_names(chunk).is_empty() && may_abandon(chunk));
        let (mut tests, mut follows_helper) = (Vec::new(), false);
        for OldChunk { chunk, is_users } in &file.chunks {
            let (found, code) = (lexer::tests(&chunk.text), lexer::code(&chunk.text));
            let is_lone = found.len() == 1 && !code[0].is("#");
            let is_in_head = tests.is_empty() && found.is_empty();
            follows_helper |= *is_users && !(is_lone || is_in_head || code.is_empty());
            tests.extend(found.into_iter().map(|(name, line)| StoredTest {
                name,
                text: String::from_utf8_lossy(&chunk.text).into_owned(),
                digest: code_digest(&chunk.text),
                line: chunk.line + line,
                is_users: *is_users,
                is_independent: !follows_helper && str::from_utf8(&chunk.text).is_ok(),
                may_abandon: helpers_abandon || may_abandon(&chunk.text),
            }));
        }
        Ok(tests)
    }
}
