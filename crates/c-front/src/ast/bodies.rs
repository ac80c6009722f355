//! Where the bodies of the file's functions and the uses of its macros stand.

use std::collections::BTreeMap;
use std::ops::Range;

use clang_sys::*;

use super::Outline;

/// One whose braces the source spells.
#[derive(Clone, Debug)]
pub struct WrittenFunction {
    pub function: String,
    /// From brace to brace.
    pub bytes: Range<usize>,
    pub labels: Vec<String>,
    pub has_statics: bool,
}

impl Outline<'_> {
    /// In source order.
    pub fn bodies(&self) -> Vec<WrittenFunction> {
        let written = self.bodies.iter().filter_map(|(function, nodes)| {
            let extent = self.extent(function.children().pop()?)?;
            let bytes = extent.start.offset as usize..extent.end.offset as usize;
            let text = self.unit.main_text().get(bytes.clone())?;
            let mut labels: Vec<_> =
                nodes.iter().filter(|it| it.kind() == CXCursor_LabelStmt).map(|it| it.name()).collect();
            labels.sort();
            labels.dedup();
            let has_statics =
                nodes.iter().any(|it| it.kind() == CXCursor_VarDecl && it.is_static() && !it.ty().is_const());
            (text.starts_with(b"{") && text.ends_with(b"}")).then(|| WrittenFunction {
                function: function.name(),
                bytes,
                labels,
                has_statics,
            })
        });
        written.collect()
    }

    /// The end of each use by its start.
    pub fn macro_extents(&self) -> BTreeMap<usize, usize> {
        self.macro_uses.iter().map(|used| (used.start.offset as usize, used.end.offset as usize)).collect()
    }
}
