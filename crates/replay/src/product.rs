//! The files that a vendor ships, and a number for everything in them that a test can reach.

use std::path::Path;

use fixedbitset::FixedBitSet;
use vouchsafe_binary::{Code, Elf, Exit, Machine, Point, Via};
use vouchsafe_run::Case;

use crate::{Objection, object};

pub(crate) const AARCH64_ROOT: &str = "/usr/aarch64-linux-gnu";

/// Each file has one for each block, and then one for each edge.
pub type Mark = u32;

pub struct Shipped<'a> {
    pub name: String,
    pub elf: Elf<'a>,
    pub code: Code,
    pub(crate) first_mark: Mark,
    /// The blocks that two or more edges lead to, and those that at least one does.
    joins: FixedBitSet,
    pub(crate) has_predecessor: FixedBitSet,
    /// By their first blocks, the functions with a jump that may lead anywhere.
    erratic: FixedBitSet,
}

pub struct Product<'a> {
    pub files: Vec<Shipped<'a>>,
    pub machine: Machine,
    pub marks: usize,
}

impl<'a> Shipped<'a> {
    pub fn new(name: &str, bytes: &'a [u8]) -> Result<Self, vouchsafe_binary::Error> {
        let elf = Elf::parse(bytes)?;
        let code = Code::of(&elf)?;
        let [mut joins, mut has_predecessor, mut erratic] =
            [(); 3].map(|()| FixedBitSet::with_capacity(code.blocks.len()));
        for (index, block) in (0..).zip(&code.blocks) {
            code.successors(index)
                .iter()
                .filter(|&&it| has_predecessor.put(it as usize))
                .for_each(|&it| joins.insert(it as usize));
            erratic.extend((block.exit == Exit::Unresolved).then_some(block.function as usize));
        }
        Ok(Self { name: name.to_owned(), elf, code, first_mark: 0, joins, has_predecessor, erratic })
    }

    pub(crate) fn edge_mark(&self, edge: usize) -> Mark {
        self.first_mark + (self.code.blocks.len() + edge) as Mark
    }

    /// What a test has to reach for a point. `None` if the file has no such point.
    pub fn mark_of(&self, point: Point) -> Option<Mark> {
        let from = self.code.block_at(point.address)?;
        let Some(target) = point.target else { return Some(self.first_mark + from) };
        let (edge, &to) = self
            .code
            .edges(from)
            .zip(self.code.successors(from))
            .find(|it| self.code.blocks[*it.1 as usize].start == target)?;
        let block = &self.code.blocks[to as usize];
        let is_only_way = !self.joins[to as usize] && !block.is_open && !self.erratic[block.function as usize];
        Some(if is_only_way { self.first_mark + to } else { self.edge_mark(edge) })
    }

    /// The block of a mark, or the one that its edge leaves. `None` if it is another file's.
    pub(crate) fn block_of(&self, mark: Mark) -> Option<u32> {
        let (own, blocks) = (
            mark.checked_sub(self.first_mark).filter(|_| mark < self.edge_mark(self.code.edge_count()))?,
            self.code.blocks.len() as u32,
        );
        Some(own.checked_sub(blocks).map_or(own, |edge| self.code.source_of(edge)))
    }

    pub fn block_marks(&self) -> std::ops::Range<usize> {
        self.first_mark as usize..self.edge_mark(0) as usize
    }

    /// How a tracer can tell which edge a block takes.
    pub(crate) fn via(&self, block: u32) -> Option<Via> {
        if let Exit::Fork(via) = self.code.blocks[block as usize].exit {
            Some(via).filter(|it| *it != Via::Unknown)
        } else {
            None
        }
    }

    fn is_library(&self) -> bool {
        self.elf.soname.is_some() || (self.elf.interpreter.is_none() && !self.elf.needed.is_empty())
    }
}

impl<'a> Product<'a> {
    /// It is an error if the loader could bring in code of the vendor's that is not among them.
    pub fn new(mut files: Vec<Shipped<'a>>) -> Result<Self, Objection> {
        let (Some(machine), mut marks) = (files.first().map(|it| it.elf.machine), 0) else {
            return object("malformed", "no file is named");
        };
        let system = if machine == Machine::X86_64 {
            ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"]
        } else {
            ["/usr/aarch64-linux-gnu/lib", "/usr/lib/aarch64-linux-gnu", "/usr/lib"]
        };
        for (index, Shipped { name, elf, .. }) in files.iter().enumerate() {
            let is_plain = Path::new(name).file_name().is_some_and(|it| it == name.as_str())
                && !name.starts_with('.')
                && !name.contains(char::is_control);
            if files[..index].iter().any(|it| it.name == *name) {
                return object("malformed", format!("{name:?} is named twice"));
            } else if !is_plain || elf.machine != machine {
                return object("malformed", format!("{name:?} has no plain name, or is for another processor"));
            }
            let is_declared =
                |needed: &str| files.iter().any(|it| it.name == needed || it.elf.soname.as_deref() == Some(needed));
            let is_known = |needed: &&String| {
                !needed.contains('/')
                    && (is_declared(needed) || system.iter().any(|it| Path::new(it).join(needed).exists()))
            };
            if let Some(needed) = elf.needed.iter().find(|it| !is_known(it)) {
                return object(
                    "library-undeclared",
                    format!("{name} needs {needed}, which is neither among the named files nor on this system"),
                );
            }
            let is_fixed = |path: &&String| ["$ORIGIN", "${ORIGIN}", "/"].iter().any(|it| path.starts_with(it));
            if let Some(path) = elf.search_paths.iter().chain(&elf.interpreter).find(|it| !is_fixed(it)) {
                return object(
                    "search-path",
                    format!("{name} looks for libraries in {path:?}, where a test could plant one"),
                );
            }
        }
        for file in &mut files {
            file.first_mark = marks as Mark;
            marks += file.code.blocks.len() + file.code.edge_count();
        }
        Ok(Self { files, machine, marks })
    }

    /// All that a test gives the product, with its defaults spelled out.
    pub fn inputs_of(&self, case: &Case) -> Case {
        let subject = self.subject_of(case).ok().map(|it| it.name.clone());
        Case { arg0: case.arg0.clone().or(subject.clone()), subject, expect: None, ..case.clone() }
    }

    pub fn exports_all_of(&self, case: &Case) -> bool {
        self.subject_of(case).is_ok_and(|file| case.calls.iter().all(|it| file.elf.exports.contains(&it.function)))
    }

    /// The file that a test runs or calls.
    pub(crate) fn subject_of(&self, case: &Case) -> Result<&Shipped<'a>, Objection> {
        let fits = |file: &&Shipped| match (&case.subject, case.calls.first()) {
            (Some(name), _) => file.name == *name,
            (_, Some(call)) => file.elf.exports.contains(&call.function),
            _ => !file.is_library(),
        };
        let unfit = || match (&case.subject, case.calls.first()) {
            (Some(name), _) => format!("{name:?} is none of the named files"),
            (_, Some(call)) => format!("none of the named files exports a function {:?}", call.function),
            _ => "none of the named files is a program".to_owned(),
        };
        self.files.iter().find(fits).map_or_else(|| object("test-subject", unfit()), Ok)
    }

    /// The first block that a run has come to from none before it, as its file and its address.
    pub(crate) fn first_leap(&self, marks: &[Mark]) -> Option<(&str, u64)> {
        let (mut expected, mut roaming) =
            (FixedBitSet::with_capacity(self.marks), FixedBitSet::with_capacity(self.marks));
        for &mark in marks {
            let file = self.files.iter().rfind(|it| it.first_mark <= mark)?;
            let (index, first) = (mark - file.first_mark, file.first_mark as usize);
            let Some(block) = file.code.blocks.get(index as usize) else { continue };
            if !(block.is_open
                || expected[mark as usize]
                || !file.has_predecessor[index as usize]
                || roaming[first + block.function as usize])
            {
                return Some((&file.name, block.start));
            }
            expected.extend(file.code.successors(index).iter().map(|&it| first + it as usize));
            roaming.extend((block.exit == Exit::Unresolved).then_some(first + block.function as usize));
        }
        None
    }
}
