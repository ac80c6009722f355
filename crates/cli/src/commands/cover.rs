//! `cover`.

use std::path::Path;

use anyhow::bail;
use vouchsafe_cover::{Instrumented, Profile, Run};
use vouchsafe_evidence::ExistingRun;
use vouchsafe_project::{Config, looks_like_no_product, shown};

use crate::arguments::Cover;
use crate::summary::CoverSummary;
use crate::{launcher, print};

pub fn cover(Cover { name, requirements, profiles, objects, command }: Cover) -> anyhow::Result<()> {
    let root = Config::nearest()?.map_or_else(|| Path::new(".").canonicalize(), |config| Ok(config.root))?;
    let (files, origin) = if command.is_empty() {
        let origin = profiles.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" ");
        (vouchsafe_cover::import(&Profile { files: profiles, objects, unfinished: None }, &root)?, origin)
    } else {
        let run = Instrumented::run(&command, &root, &launcher(&["compiler", "--"])?)?;
        (vouchsafe_cover::import(&run.profile, &root)?, shlex::try_join(command.iter().map(String::as_str))?)
    };
    if files.values().all(|file| file.functions.is_empty()) {
        bail!("the tests ran no code from below {}; run `cover` in the top folder of the sources", root.display());
    }
    let product = files.iter().filter(|(name, _)| !looks_like_no_product(name));
    if product.clone().all(|(_, file)| file.functions.is_empty()) {
        bail!(
            "only the code of the tests themselves was measured; clean the build first, so that all of it is compiled again"
        );
    }
    let summary = CoverSummary {
        files: product.map(|(name, file)| (name.clone(), file.llvm_cov)).collect(),
        stored_in: shown(&root.join(vouchsafe_cover::NAME)),
        has_built: !command.is_empty(),
    };
    vouchsafe_cover::record(&root, Run { about: ExistingRun { name, origin, requirements }, files })?;
    print(summary);
    Ok(())
}
