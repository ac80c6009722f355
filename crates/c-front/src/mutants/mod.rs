//! A file's mutants and boundaries, and one text of the file that has them all behind a run-time switch.
//!
//! Clang's preprocessor says where each token was spelled (`tokens`). The syntax tree of those tokens, which has no
//! macros left, gives the places that can change (`sites`). Those that one edit of the source would change are one
//! probe (`probes`). `render` writes them into the source's own text, on the lines that they had.

mod operators;
mod probes;
mod render;
mod sites;
mod tokens;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use vouchsafe_evidence::{MutantKind, Side};
use vouchsafe_ir::Program;

pub use self::render::with_switch;
use self::sites::Site;
use self::tokens::Tokens;
use crate::compiler::Compiler;
use crate::{Error, with_deep_stack};

/// Something that a run can reach, and in which it can make a difference. Its index is its number at run time.
#[derive(Clone, Debug)]
pub struct Probe {
    pub aim: Aim,
    /// Those that it has an effect in, in source order.
    pub functions: Vec<String>,
    /// Where the first effect is.
    pub line: u32,
    pub column: u32,
    /// The expression or statement, on one line.
    pub text: String,
    /// The outermost macro, if it is spelled in a definition.
    pub in_macro: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Aim {
    Mutant(Change),
    /// A comparison's left side is one below its right, equal to it, or one above.
    Boundary {
        side: Side,
        is_stated: bool,
    },
    /// A statement starts.
    Line,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub kind: MutantKind,
    /// `None` for the source itself.
    pub header: Option<PathBuf>,
    pub line: u32,
    pub column: u32,
    pub original: String,
    pub replacement: String,
    /// It only decides a tie, in code that does the same either way.
    pub is_harmless: bool,
}

/// A site with the probe of each of its variants.
type Numbered = (Site, Vec<Option<usize>>);

pub struct Schema {
    pub probes: Vec<Probe>,
    /// Has the source's text, with the stated ranges.
    compiler: Compiler,
    tokens: Tokens,
    /// Inner ones first.
    sites: Vec<Numbered>,
    /// Those whose code does not compile.
    rejected: BTreeSet<usize>,
}

impl Schema {
    /// `stated` are conditions that hold when a function starts, each after the function's name.
    pub fn new(source: &Path, flags: &[String], stated: &[(&str, &str)]) -> Result<Self, Error> {
        let mut compiler = Compiler::new(source, flags, "")?;
        with_deep_stack(move || {
            let insertions = tokens::state(&mut compiler, stated)?;
            let tokens = Tokens::read(&compiler)?;
            let (sites, unevaluated) = sites::find(&tokens, &compiler)?;
            let (probes, sites) = probes::number(sites, &unevaluated, &tokens, &insertions);
            Ok(Self { probes, compiler, tokens, sites, rejected: BTreeSet::new() })
        })
    }

    /// Those that have code, with their numbers.
    pub fn usable(&self) -> impl Iterator<Item = (usize, &Probe)> {
        self.probes.iter().enumerate().filter(|(number, _)| !self.rejected.contains(number))
    }

    /// The source with the chosen probes, each under its number plus `first`.
    pub fn text(&self, first: usize, is_chosen: &dyn Fn(usize) -> bool) -> Vec<u8> {
        self.render(&self.compiler.text, first, is_chosen)
    }

    fn render(&self, source: &[u8], first: usize, is_chosen: &dyn Fn(usize) -> bool) -> Vec<u8> {
        let number = |probe| (is_chosen(probe) && !self.rejected.contains(&probe)).then_some(first + probe);
        render::render(source, &self.tokens, &self.sites, &number)
    }

    /// The program of [`Self::text`], followed by `appendix`. It has no twin.
    pub fn load(&mut self, is_chosen: &dyn Fn(usize) -> bool, appendix: &str) -> Result<Program, Error> {
        let load = |schema: &Self| {
            crate::load_from(&schema.compiler.with_text(schema.text(0, is_chosen), appendix), false)
                .map(|it| it.program)
        };
        match load(self) {
            Err(Error::Compile { .. }) => self.vet().and_then(|()| load(self)),
            loaded => loaded,
        }
    }

    /// Gives up the probes on lines where they do not compile, as where an expression has to be constant.
    pub fn vet(&mut self) -> Result<(), Error> {
        let source = tokens::without_line_directives(&self.compiler.text);
        loop {
            let outcome = self.compiler.check(&self.render(&source, 0, &|_| true));
            let Err(Error::Compile { message, .. }) = &outcome else { return outcome };
            let prefix = format!("{}:", self.compiler.source.display());
            let line = |line: &str| line.strip_prefix(&prefix)?.split_once(':')?.0.parse::<u32>().ok();
            let lines: BTreeSet<u32> = message.lines().filter(|it| it.contains("error: ")).filter_map(line).collect();
            let is_blamed = |whole: &Range<usize>| {
                lines.range(self.tokens.line_of(whole.start)..=self.tokens.line_of(whole.end - 1)).next().is_some()
            };
            let before = self.rejected.len();
            let blamed = self.sites.iter().filter(|(site, _)| is_blamed(&site.whole));
            self.rejected.extend(blamed.flat_map(|(_, probes)| probes.iter().flatten()));
            if self.rejected.len() == before {
                return outcome;
            }
        }
    }
}
