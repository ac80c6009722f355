//! Writes a suite into a folder that may hold an earlier one, without losing anything of the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::chunks::Grain;
use crate::folder::Folder;
use crate::layout::{BUILD_FOLDER, FINDINGS, LICENCE, Layout};
use crate::makefile::makefile;
use crate::manifest::{self, Manifest};
use crate::merge::{self, Naming, OldFile, Renamed};
use crate::redirects::redirects;
use crate::symbols::Declarations;
use crate::{Draft, Error, Suite, TableRow, Tables, call_sites, runtime, stubs};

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
    pub files: Vec<(&'static str, String)>,
    /// Each text by its name, which starts with [`PROOFS`].
    pub proofs: BTreeMap<String, String>,
}

pub const PROOFS: &str = "proofs/";

/// `suite` is what was in `dir` when the draft was begun. If it refuses, it has changed nothing.
/// `evidence` gets the new texts of the tests and of the stubs.
pub fn write(
    draft: &Draft,
    dir: &Path,
    suite: Option<Suite>,
    evidence: impl FnOnce(&Renamed, &Layout, [&[u8]; 2]) -> Result<Evidence, Error>,
) -> Result<Written, Error> {
    let layout_in = |dir: &Path| Layout::of(draft.source, draft.flags, draft.style, dir);
    let old = match suite {
        Some(suite) => suite,
        None => {
            std::fs::create_dir_all(dir).map_err(Error::at(dir))?;
            let folder = Folder::lock(dir)?;
            if Manifest::read(&folder)?.is_some() {
                return Err(Error::ChangedMeanwhile(dir.to_owned()));
            }
            let manifest = Manifest::new(&layout_in(&folder.path)?);
            Suite::new(folder, manifest)?
        }
    };
    old.is_built_as(draft.source, draft.flags, draft.style)?;
    let layout = layout_in(old.dir())?;
    let declarations = Declarations::read(&layout, old.dir())?;
    let mut update = Update { old, new: Manifest::new(&layout), left_alone: Vec::new() };

    let old_tests = update.old.old_file(&layout.tests(), Grain::Declaration)?;
    let has_findings_file = !draft.findings.is_empty() || update.old.manifest.lists(FINDINGS);
    let old_findings =
        if has_findings_file { update.old.old_file(FINDINGS, Grain::Declaration)? } else { OldFile::default() };
    let users: Vec<&[u8]> = old_tests.users().chain(old_findings.users()).collect();
    let naming = Naming::new(&Vec::from_iter(draft.tests.iter().chain(&draft.findings)), &users);

    let mut texts = naming.texts(&draft.tests, &old_tests);
    texts.extend(draft.tables.checksum.map(|_| layout.tables_include()));
    let test_file = update.merge(&layout.tests(), &old_tests, layout.tests_head(), &texts, Grain::Declaration)?;
    if !draft.findings.is_empty() || old_findings.users().next().is_some() {
        update.merge(
            FINDINGS,
            &old_findings,
            layout.findings_head(),
            &naming.texts(&draft.findings, &old_findings),
            Grain::Declaration,
        )?;
    } else if has_findings_file {
        update.old.folder.stage(FINDINGS, None);
    }
    let old_stubs = update.old.old_file(&layout.stubs(), Grain::Paragraph)?;
    let paragraphs = stubs::needed(draft, &declarations, &old_stubs, &users)
        .map_err(|reason| Error::refused(update.old.dir(), reason))?;
    update.left_alone.extend(old_stubs.users().next().map(|_| layout.stubs()));
    let stubs_header =
        update.merge(&layout.stubs(), &old_stubs, stubs::head(&layout), &paragraphs, Grain::Paragraph)?;
    update.new.seal = manifest::seal(&test_file, &stubs_header);
    update.tables(&layout, draft.tables)?;
    let redirects = redirects(draft.program, &declarations, &stubs_header, &layout);
    update.replace(&layout.redirects(), redirects.header)?;
    update.new.routed = redirects.routed;
    update.call_sites(&layout)?;
    update.runtime(runtime::HEADER_NAME, runtime::HEADER)?;
    update.runtime(runtime::CODE_NAME, runtime::CODE)?;
    update.makefile(&makefile(&layout)?)?;
    update.offer("CMakeLists.txt", runtime::CMAKE_LISTS)?;
    update.offer(".gitignore", &format!("/{BUILD_FOLDER}/\n"))?;
    let Evidence { files, proofs } = evidence(&naming.renamed, &layout, [&test_file, &stubs_header])?;
    update.proofs(proofs)?;
    files.into_iter().try_for_each(|(name, text)| update.replace(name, text))?;

    let left_alone = update.left_alone.iter().map(|name| dir.join(name)).collect();
    update.commit()?;
    Ok(Written { kept_tests: users.iter().flat_map(|chunk| merge::test_names(chunk)).collect(), left_alone })
}

/// Brings up to date what `make check` cannot: the call sites of same-file stubs, and the tests of the tables.
pub fn refresh(old: Suite, tables: &Tables) -> Result<(), Error> {
    let layout = old.layout();
    let mut update = Update { new: old.manifest.clone(), old, left_alone: Vec::new() };
    [layout.call_sites(), layout.tables()].iter().for_each(|name| update.new.forget(name));
    update.call_sites(&layout)?;
    // The test file may go on including the header.
    let emptied = Tables { checksum: Some(call_sites::checksum(&[])), rows: Vec::new() };
    let had_tables = update.old.manifest.lists(&layout.tables());
    update.tables(&layout, if tables.checksum.is_none() && had_tables { &emptied } else { tables })?;
    if tables.checksum.is_some() && !had_tables {
        let (name, include) = (layout.tests(), layout.tables_include());
        let text = [update.old.read(&name)?.unwrap_or_default(), format!("\n{include}\n").into_bytes()].concat();
        update.new.record(&name, include.as_bytes());
        update.old.folder.stage(&name, Some(text));
    }
    update.commit()
}

struct Update {
    old: Suite,
    new: Manifest,
    left_alone: Vec<String>,
}

impl Update {
    fn commit(mut self) -> Result<(), Error> {
        if self.old.is_edited_meanwhile()? {
            return Err(Error::ChangedMeanwhile(self.old.dir().to_owned()));
        }
        self.old.folder.stage(manifest::NAME, Some(self.new.to_bytes()));
        self.old.folder.commit()
    }

    fn merge(
        &mut self,
        name: &str,
        old: &OldFile,
        head: String,
        body: &[String],
        grain: Grain,
    ) -> Result<Vec<u8>, Error> {
        let merged = old.merge_texts(head, body, grain)?;
        merged.generated.iter().for_each(|chunk| self.new.record(name, &chunk.text));
        self.old.folder.stage(name, Some(merged.text.clone()));
        Ok(merged.text)
    }

    fn call_sites(&mut self, layout: &Layout) -> Result<(), Error> {
        if self.new.routed.is_empty() {
            return self.withdraw(&layout.call_sites());
        }
        self.replace(&layout.call_sites(), call_sites::header(&self.new.routed, layout, self.old.dir())?)
    }

    fn tables(&mut self, layout: &Layout, tables: &Tables) -> Result<(), Error> {
        let Some(checksum) = tables.checksum else { return self.withdraw(&layout.tables()) };
        // Each row is one line, so that a failure points into the table.
        let row =
            |row: &TableRow| format!("#line {} \"{}\"\n{}\n", row.line, row.file, row.test.text.replace('\n', " "));
        let rows: String = tables.rows.iter().map(row).collect();
        let head = format!(
            "/* The rows of the tables with the checksum {checksum}. `vouchsafe refresh` rewrites it. Do not edit."
        );
        self.replace(&layout.tables(), format!("{head}\n * {LICENCE} */\n{rows}"))
    }

    /// Removes a file, unless the user has made it theirs.
    fn withdraw(&mut self, name: &str) -> Result<(), Error> {
        if self.old.read(name)?.is_some_and(|text| self.old.manifest.generated(name, &text)) {
            self.old.folder.stage(name, None);
        }
        Ok(())
    }

    /// An edited runtime still fits the tests if it started from the one that they were written for.
    fn runtime(&mut self, name: &str, text: &str) -> Result<(), Error> {
        if self.offer(name, text)? || self.old.manifest.generated(name, text.as_bytes()) {
            Ok(())
        } else {
            Err(self.old.in_the_way(name))
        }
    }

    fn makefile(&mut self, text: &str) -> Result<(), Error> {
        if !self.offer("Makefile", text)? && !self.old.manifest.lists("Makefile") {
            self.offer(SECOND_MAKEFILE, text)?;
        }
        Ok(())
    }

    /// For a file without which the suite would not work, or would make false claims.
    fn replace(&mut self, name: &str, text: String) -> Result<(), Error> {
        if self.offer(name, &text)? { Ok(()) } else { Err(self.old.in_the_way(name)) }
    }

    /// Writes these proofs, and removes our older ones.
    fn proofs(&mut self, proofs: BTreeMap<String, String>) -> Result<(), Error> {
        let old = self.old.manifest.files().filter(|name| name.starts_with(PROOFS) && !proofs.contains_key(*name));
        Vec::from_iter(old.map(str::to_owned)).iter().try_for_each(|name| self.withdraw(name))?;
        proofs.into_iter().try_for_each(|(name, text)| self.replace(&name, text))
    }

    /// Writes a whole file unless the user has made it theirs, and says whether it did.
    fn offer(&mut self, name: &str, text: &str) -> Result<bool, Error> {
        let is_free =
            self.old.read(name)?.is_none_or(|old| old == text.as_bytes() || self.old.manifest.generated(name, &old));
        if is_free {
            self.new.record(name, text.as_bytes());
            self.old.folder.stage(name, Some(text.into()));
        } else {
            self.new.adopt(&self.old.manifest, name);
            self.left_alone.push(name.to_owned());
        }
        Ok(is_free)
    }
}
