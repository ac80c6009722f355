//! The functions that stand in for what a file depends on: one for each way in which it is called.

use std::collections::BTreeMap;
use std::fmt::Write;

use vouchsafe_ctrl_front::{Passing, Program};

use crate::literal::quoted;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Signature {
    /// What tests call it.
    pub name: String,
    /// Each with its type.
    pub parameters: Vec<(Passing, String)>,
    pub result: String,
    /// What it gives unless a test says otherwise, if not its type's default.
    pub usual: Option<String>,
    pub is_optional: bool,
    pub is_written_in_ctrl: bool,
}

/// Each by the name of its function.
#[derive(Default)]
pub(super) struct Mocks {
    names: BTreeMap<Signature, String>,
    pub all: BTreeMap<String, Signature>,
}

impl Mocks {
    pub fn function_for(&mut self, program: &Program, signature: Signature) -> String {
        let Self { names, all } = self;
        let new = |signature: &Signature| {
            let words = signature.name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
            let stem = format!("mock_{}", Vec::from_iter(words).join("_"));
            let name = (1..)
                .map(|it| if it == 1 { stem.clone() } else { format!("{stem}_{it}") })
                .find(|it| !all.contains_key(it) && program.symbols.get(it).is_none())
                .unwrap_or_default();
            all.insert(name.clone(), signature.clone());
            name
        };
        names.entry(signature).or_insert_with_key(new).clone()
    }

    pub fn text(&self) -> String {
        self.all.iter().map(|(name, signature)| signature.definition(name)).collect()
    }
}

impl Signature {
    fn definition(&self, function: &str) -> String {
        let numbered = || self.parameters.iter().zip(1..);
        let declared = numbered()
            .map(|((passing, ty), number)| format!("{ty} {}a{number}", if *passing == Passing::In { "" } else { "&" }));
        let read = numbered().filter(|it| it.0.0 != Passing::Out).map(|it| format!("a{}", it.1));
        let (declared, read) = (Vec::from_iter(declared).join(", "), Vec::from_iter(read).join(", "));
        let name = quoted(self.name.as_bytes()).unwrap_or_default();
        let mut text = format!(
            "\n{} {function}({declared})\n{{\n  string call = mockCall({name}, makeDynMixed({read}));\n",
            self.result
        );
        for ((_, ty), number) in numbered().filter(|it| it.0.0 != Passing::In) {
            let release = if ty.starts_with("shared_ptr") { format!("a{number} = nullptr; ") } else { String::new() };
            let _ =
                writeln!(text, "  if (mockSets(call, {number})) {{ {release}a{number} = mockValue(call, {number}); }}");
        }
        if self.result != "void" {
            let usual = self
                .usual
                .as_ref()
                .map_or_else(|| format!("{} usual;\n  return usual;", self.result), |it| format!("return {it};"));
            let _ = writeln!(text, "  if (mockSets(call, 0)) return mockValue(call, 0);\n  {usual}");
        }
        text + "}\n"
    }
}
