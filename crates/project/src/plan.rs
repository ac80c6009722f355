//! Which files are under test, and where the suite of each goes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};
use vouchsafe_engine::ctrl;

use crate::database::Entry;
use crate::{Error, Request, shown};

/// Folders whose code is not the product. Naming one includes it all the same.
const NOT_PRODUCT: &str =
    "test tests testing testsuite unittest unittests unit_tests test_utils example examples sample samples
    fuzz fuzzer fuzzers fuzzing bench benches benchmark benchmarks CMakeFiles meson-private";
const BUILD_FILES: [&str; 4] = ["CMakeLists.txt", "meson.build", "Makefile", "configure"];

pub(crate) struct Selection {
    pub root: PathBuf,
    include: Vec<PathBuf>,
    exclude: GlobSet,
    out: PathBuf,
}

/// The current folder if a source is below it, or else the top of the tree that they are all in.
pub(crate) fn root_of(sources: &[&PathBuf]) -> Result<PathBuf, Error> {
    let here = crate::absolute(Path::new("."))?;
    let Some(first) = sources.first().filter(|_| !sources.iter().any(|it| it.starts_with(&here))) else {
        return Ok(here);
    };
    let mut folders = first.ancestors().skip(1).skip_while(|folder| !sources.iter().all(|it| it.starts_with(folder)));
    let common = folders.next().unwrap_or(Path::new("/"));
    let built = folders.take_while(|folder| BUILD_FILES.iter().any(|name| folder.join(name).exists()));
    Ok(built.last().unwrap_or(common).to_owned())
}

/// Whether the name of a file, or of a folder that it is in, says that it is a test or the like.
pub fn looks_like_no_product(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let folders = path.parent().into_iter().flat_map(Path::iter);
    { folders }.any(|folder| NOT_PRODUCT.split_whitespace().any(|name| folder == name))
        || stem == "test"
        || stem.starts_with("test_")
        || stem.ends_with("_test")
}

impl Selection {
    pub fn new(request: &Request, root: PathBuf, out: &Path) -> Result<Self, Error> {
        let mut exclude = GlobSetBuilder::new();
        let malformed =
            |cause: globset::Error| Error::Refused { place: "exclude".to_owned(), reason: cause.to_string() };
        for pattern in &request.exclude {
            exclude.add(Glob::new(pattern.trim_start_matches("./").trim_end_matches('/')).map_err(malformed)?);
        }
        Ok(Self {
            root,
            include: request.include.clone(),
            exclude: exclude.build().map_err(malformed)?,
            out: out.to_owned(),
        })
    }

    pub fn has(&self, file: &Path) -> bool {
        let starts = if self.include.is_empty() { std::slice::from_ref(&self.root) } else { &self.include };
        let is_included =
            starts.iter().any(|start| file.strip_prefix(start).is_ok_and(|rest| !looks_like_no_product(rest)));
        is_included && !self.excludes(file) && (!file.starts_with(&self.out) || self.root.starts_with(&self.out))
    }

    pub fn excludes(&self, file: &Path) -> bool {
        let name = file.strip_prefix(&self.root).unwrap_or(file);
        name.ancestors().chain(name.file_name().map(Path::new)).any(|it| self.exclude.is_match(it))
    }

    /// Below the project's folder, in characters that make and CMake leave alone.
    pub fn suite_of(&self, file: &Path) -> String {
        let name = file.strip_prefix(&self.root).unwrap_or(file);
        let name = name.to_string_lossy();
        let name = name.strip_suffix(".c").unwrap_or(&name).trim_start_matches('/');
        let name = name.replace(|char: char| !char.is_ascii_alphanumeric() && !"/-".contains(char), "_");
        // The project's own files and its report stand beside the suites.
        if ["Makefile", "report"].contains(&name.as_str()) { name + "_c" } else { name }
    }

    /// Each file to test with the entry that says how to compile it. One that the build does not compile by itself,
    /// such as a header, goes by its nearest neighbour.
    pub fn files<'a>(
        &self,
        database: &'a BTreeMap<PathBuf, Entry>,
    ) -> Result<BTreeMap<PathBuf, Option<&'a Entry>>, Error> {
        let listed = database.iter().filter(|(file, _)| self.has(file));
        let mut files: BTreeMap<_, _> = listed.map(|(file, entry)| (file.clone(), Some(entry))).collect();
        for path in &self.include {
            let shared =
                |other: &&PathBuf| path.components().zip(other.components()).take_while(|(a, b)| a == b).count();
            if !path.exists() {
                return Err(Error::refused(&shown(path), "there is no such file or folder"));
            } else if path.is_file() && self.has(path) {
                files
                    .entry(path.clone())
                    .or_insert_with(|| database.keys().rev().max_by_key(shared).map(|it| &database[it]));
            } else if database.is_empty() {
                let is_source = |file: &Path| file.extension().is_some_and(|it| it == "c") || ctrl::is_ctrl(file);
                let below = walkdir::WalkDir::new(path)
                    .into_iter()
                    .filter_entry(|it| !(it.file_type().is_dir() && ctrl::is_suite(it.path())))
                    .flatten()
                    .map(walkdir::DirEntry::into_path);
                files.extend(below.filter(|it| is_source(it) && self.has(it)).map(|it| (it, None)));
            }
        }
        Ok(files)
    }
}
