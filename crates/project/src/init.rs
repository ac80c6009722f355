//! `vouchsafe init`.

use std::path::{Path, PathBuf};

use vouchsafe_c_suite::Folder;
use vouchsafe_intent::CONFIG;

use crate::index::USUAL_FOLDER;
use crate::{Config, Error, database, shown};

/// How far below the current folder a compilation database is looked for.
const DEEPEST: usize = 3;

/// How to get a compilation database, by the file that shows the build system.
const RECIPES: [(&str, &str); 3] = [
    ("CMakeLists.txt", "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"),
    ("meson.build", "meson setup build"),
    ("", "make clean && bear -- make"),
];

fn find_database() -> Result<PathBuf, Error> {
    let entries = walkdir::WalkDir::new(".").max_depth(DEEPEST).sort_by_file_name().into_iter().flatten();
    let found = entries.filter(|entry| entry.file_name() == database::NAME).min_by_key(walkdir::DirEntry::depth);
    found.map(walkdir::DirEntry::into_path).ok_or_else(|| {
        let recipe = RECIPES.iter().find(|(file, _)| Path::new(".").join(file).exists()).map_or("", |recipe| recipe.1);
        Error::refused(
            Path::new(database::NAME),
            format!("there is none below the current folder; make one with: {recipe}"),
        )
    })
}

/// Adds a `[project]` table to the current folder's `vouchsafe.toml`. Gives its database, and how many C files that has.
pub fn init(database: Option<PathBuf>) -> Result<(PathBuf, usize), Error> {
    let mut folder = Folder::lock(Path::new("."))?;
    let old = folder.read(CONFIG)?;
    if old.is_some() && Config::read(Path::new(CONFIG))?.is_some() {
        return Err(Error::refused(Path::new(CONFIG), "it already has a [project] table"));
    }
    let database = shown(&crate::absolute(&database.map_or_else(find_database, Ok)?)?);
    let files = database::read(&database)?.len();
    let old = old.map_or("format = 1".to_owned(), |old| vouchsafe_intent::decode(&old).into_owned());
    let text = format!(
        "{}\n\n[project]\ncompile_commands = {}\nout = \"{USUAL_FOLDER}\"\n\
         # include = [\"src\"]          # files and folders; by default all but tests, examples and the like\n\
         # exclude = [\"src/vendor\", \"*_gen.c\"]\n\
         # budget = 2.0               # seconds of search for an average function\n\
         # style = \"unity\"\n\
         # through_api = true         # build all state with public calls\n",
        old.trim_end(),
        toml::Value::from(database.to_string_lossy().as_ref()),
    );
    folder.stage(CONFIG, Some(text.into_bytes()));
    folder.commit()?;
    Ok((database, files))
}
