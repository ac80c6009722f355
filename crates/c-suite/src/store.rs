//! Writes a suite into a folder that may hold an earlier one, without losing anything of the user's.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use vouchsafe_ir::Treatment;

use crate::chunks::{self, Grain};
use crate::folder::Folder;
use crate::layout::{BUILD_FOLDER, FINDINGS, Layout};
use crate::makefile::makefile;
use crate::manifest::{self, Manifest};
use crate::merge::{self, Naming, OldChunk, OldFile, Renamed};
use crate::redirects::redirects;
use crate::symbols::Declarations;
use crate::{Draft, Error, call_sites, lexer, runtime, stubs};

const RESULTS: &str = "results.json";
/// Where our rules go if the folder has a Makefile of its own.
const SECOND_MAKEFILE: &str = "vouchsafe.mk";

#[derive(Clone, Debug, Default)]
pub struct Written {
    /// The names of tests that the user edited or added.
    pub kept_tests: Vec<String>,
    /// Files that the user wrote or changed, and that therefore differ from the ones that were confirmed.
    pub left_alone: Vec<PathBuf>,
}

/// What is stored beside the tests.
#[derive(Default)]
pub struct Evidence {
    pub results: String,
    /// Each text by its name, which starts with [`PROOFS`].
    pub proofs: BTreeMap<String, String>,
}

pub const PROOFS: &str = "proofs/";

/// If it refuses, it has changed nothing.
pub fn write(
    draft: &Draft,
    dir: &Path,
    evidence: impl FnOnce(&Renamed, &Layout) -> Evidence,
) -> Result<Written, Error> {
    std::fs::create_dir_all(dir).map_err(Error::at(dir))?;
    let folder = Folder::lock(dir)?;
    let layout = Layout::of(draft, &folder.path)?;
    let new = Manifest::new(layout.source.clone(), layout.flags.clone());
    let old = folder.manifest()?.unwrap_or_else(|| new.clone());
    if old.source != new.source {
        let reason = format!(
            "this is the suite of {}, not of {}; use another folder or, if the file has moved, correct \"source\" here",
            old.source, new.source
        );
        return Err(folder.refuse(manifest::NAME, reason));
    }
    let mut update = Update { folder, old, new, left_alone: Vec::new() };

    let old_tests = update.old_file(&layout.tests(), Grain::Declaration)?;
    let has_findings_file = !draft.findings.is_empty() || update.old.lists(FINDINGS);
    let old_findings =
        if has_findings_file { update.old_file(FINDINGS, Grain::Declaration)? } else { OldFile::default() };
    let users: Vec<&[u8]> = old_tests.users().chain(old_findings.users()).collect();
    let naming = Naming::new(&Vec::from_iter(draft.tests.iter().chain(&draft.findings)), &users);

    update.merge(
        &layout.tests(),
        &old_tests,
        layout.tests_head(),
        &naming.texts(&draft.tests, &old_tests),
        Grain::Declaration,
    )?;
    if !draft.findings.is_empty() || old_findings.users().next().is_some() {
        update.merge(
            FINDINGS,
            &old_findings,
            layout.findings_head(),
            &naming.texts(&draft.findings, &old_findings),
            Grain::Declaration,
        )?;
    } else if has_findings_file {
        update.folder.stage(FINDINGS, None);
    }
    let declarations = Declarations::read(&layout, &update.folder.path)?;
    let stubs_header = update.stubs(draft, &declarations, &layout, &users)?;
    let redirects = redirects(draft.program, &declarations, &stubs_header, &layout);
    update.replace(&layout.redirects(), redirects.header)?;
    update.new.routed = redirects.routed;
    update.call_sites(&layout)?;
    update.runtime(runtime::HEADER_NAME, runtime::HEADER)?;
    update.runtime(runtime::CODE_NAME, runtime::CODE)?;
    update.makefile(&makefile(&layout)?)?;
    update.offer(".gitignore", &format!("/{BUILD_FOLDER}/\n"))?;
    let Evidence { results, proofs } = evidence(&naming.renamed, &layout);
    update.proofs(proofs)?;
    update.replace(RESULTS, results)?;

    let left_alone = update.left_alone.iter().map(|name| dir.join(name)).collect();
    update.folder.commit(&update.old, &update.new)?;
    Ok(Written { kept_tests: users.iter().flat_map(|chunk| merge::test_names(chunk)).collect(), left_alone })
}

/// Finds the call sites of same-file stubs again, after the source was edited.
pub fn refresh(dir: &Path) -> Result<(), Error> {
    let folder = Folder::lock(dir)?;
    let old = folder
        .manifest()?
        .ok_or_else(|| Error::refused(dir, format!("no suite is here: {} is missing", manifest::NAME)))?;
    let layout = Layout::new(old.source.clone(), old.flags.clone());
    let mut update = Update { folder, new: old.clone(), old, left_alone: Vec::new() };
    update.new.forget(&layout.call_sites());
    update.call_sites(&layout)?;
    update.folder.commit(&update.old, &update.new)
}

struct Update {
    folder: Folder,
    old: Manifest,
    new: Manifest,
    left_alone: Vec<String>,
}

impl Update {
    fn old_file(&self, name: &str, grain: Grain) -> Result<OldFile, Error> {
        let Some(text) = self.folder.read(name)? else { return Ok(OldFile::default()) };
        if !self.old.lists(name) {
            return Err(self.in_the_way(name));
        }
        let chunks = chunks::split(&text, grain).map_err(|unclosed| {
            self.folder.refuse(name, format!("what starts on line {} is never closed; mend it first", unclosed.line))
        })?;
        let chunks =
            chunks.into_iter().map(|chunk| OldChunk { is_users: !self.old.generated(name, &chunk.text), chunk });
        Ok(OldFile { chunks: chunks.collect() })
    }

    fn merge(
        &mut self,
        name: &str,
        old: &OldFile,
        head: String,
        body: &[String],
        grain: Grain,
    ) -> Result<Vec<u8>, Error> {
        let unclosed = |text: &str| Error::Unwritable(text.to_owned(), "its brackets do not match");
        let head = merge::chunks_of(&[head], grain).map_err(unclosed)?;
        let merged = old.merge(head, merge::chunks_of(body, grain).map_err(unclosed)?);
        merged.generated.iter().for_each(|chunk| self.new.record(name, &chunk.text));
        self.folder.stage(name, Some(merged.text.clone()));
        Ok(merged.text)
    }

    /// `user_tests` are the user's chunks of the other files.
    fn stubs(
        &mut self,
        draft: &Draft,
        declarations: &Declarations,
        layout: &Layout,
        user_tests: &[&[u8]],
    ) -> Result<Vec<u8>, Error> {
        let name = layout.stubs();
        let old = self.old_file(&name, Grain::Paragraph)?;
        let users = user_tests.iter().copied().chain(old.users()).collect::<Vec<_>>().join(&b'\n');
        let stub_of = |paragraph: &[u8]| lexer::first_arguments(paragraph, |name| name == "VS_STUB").pop();

        // A kept test calls the function under test too, so only a macro's use of a name shows that it needs a stub.
        let scripted = BTreeSet::from_iter(lexer::first_arguments(&users, is_about_a_stub));
        let functions = &draft.program.functions;
        let isolated =
            draft.isolated.iter().map(|&id| functions[id].name.clone()).chain(scripted.iter().cloned()).collect();
        let mut paragraphs = stubs::paragraphs(draft.program, declarations, &draft.callbacks, &isolated);

        let mentioned: BTreeSet<&[u8]> = lexer::code(&users).iter().map(|token| token.text).collect();
        let current: BTreeSet<String> =
            paragraphs.iter().filter_map(|paragraph| stub_of(paragraph.as_bytes())).collect();
        let is_defined = |stub: &str| {
            functions.values().any(|function| function.name == stub && function.treatment() == Treatment::Defined)
        };
        let is_still_needed =
            |stub: String| mentioned.contains(stub.as_bytes()) && !current.contains(&stub) && !is_defined(&stub);
        let kept = old.generated().filter(|paragraph| stub_of(paragraph).is_some_and(is_still_needed));
        paragraphs.extend(kept.map(|paragraph| String::from_utf8_lossy(paragraph).into_owned()));

        let taken_over = lexer::first_arguments(&users, |name| name == "VS_STUB");
        paragraphs.retain(|paragraph| stub_of(paragraph.as_bytes()).is_none_or(|stub| !taken_over.contains(&stub)));
        let generated: Vec<String> = paragraphs.iter().filter_map(|paragraph| stub_of(paragraph.as_bytes())).collect();
        if let Some(function) =
            lexer::defined_functions(&users).into_iter().find(|function| generated.contains(function))
        {
            let reason = format!(
                "your definition of {function} clashes with the stub that the new tests need; remove or rename it"
            );
            return Err(Error::refused(&self.folder.path, reason));
        }
        if old.users().next().is_some() {
            self.left_alone.push(name.clone());
        }
        self.merge(&name, &old, stubs::head(layout), &paragraphs, Grain::Paragraph)
    }

    fn call_sites(&mut self, layout: &Layout) -> Result<(), Error> {
        let name = layout.call_sites();
        if !self.new.routed.is_empty() {
            return self.replace(&name, call_sites::header(&self.new.routed, layout, &self.folder.path)?);
        }
        if self.folder.read(&name)?.is_some_and(|text| self.old.generated(&name, &text)) {
            self.folder.stage(&name, None);
        }
        Ok(())
    }

    /// An edited runtime still fits the tests if it started from the one that they were written for.
    fn runtime(&mut self, name: &str, text: &str) -> Result<(), Error> {
        if self.offer(name, text)? || self.old.generated(name, text.as_bytes()) {
            Ok(())
        } else {
            Err(self.in_the_way(name))
        }
    }

    fn makefile(&mut self, text: &str) -> Result<(), Error> {
        if !self.offer("Makefile", text)? && !self.old.lists("Makefile") {
            self.offer(SECOND_MAKEFILE, text)?;
        }
        Ok(())
    }

    /// For a file without which the suite would not work, or would make false claims.
    fn replace(&mut self, name: &str, text: String) -> Result<(), Error> {
        if self.offer(name, &text)? { Ok(()) } else { Err(self.in_the_way(name)) }
    }

    /// Writes these proofs, and removes our older ones.
    fn proofs(&mut self, proofs: BTreeMap<String, String>) -> Result<(), Error> {
        for name in self.old.files().filter(|name| name.starts_with(PROOFS) && !proofs.contains_key(*name)) {
            if self.folder.read(name)?.is_some_and(|text| self.old.generated(name, &text)) {
                self.folder.stage(name, None);
            }
        }
        proofs.into_iter().try_for_each(|(name, text)| self.replace(&name, text))
    }

    /// Writes a whole file unless the user has made it theirs, and says whether it did.
    fn offer(&mut self, name: &str, text: &str) -> Result<bool, Error> {
        let is_free =
            self.folder.read(name)?.is_none_or(|old| old == text.as_bytes() || self.old.generated(name, &old));
        if is_free {
            self.new.record(name, text.as_bytes());
            self.folder.stage(name, Some(text.into()));
        } else {
            self.new.adopt(&self.old, name);
            self.left_alone.push(name.to_owned());
        }
        Ok(is_free)
    }

    fn in_the_way(&self, name: &str) -> Error {
        let whose = if self.old.lists(name) { "it has been edited" } else { "vouchsafe did not write it" };
        self.folder.refuse(name, format!("{whose}, and the suite needs a new file of this name; move it away"))
    }
}

fn is_about_a_stub(name: &str) -> bool {
    (name.starts_with("STUB_") && runtime::is_suite_macro(name))
        || matches!(name, "EXPECT_CALL" | "CHECK_CALLS" | "CHECK_STOPS_IN")
}
