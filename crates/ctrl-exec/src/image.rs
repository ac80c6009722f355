//! A program with what all its runs share.

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ctrl_front::{Callee, ExprKind, FunctionId, Node, NodeId, Passing, Program, Scope, VariableId};

use crate::Rules;
use crate::builtins::{self, Native};

/// A function that a test scripts. A search draws inputs in its place.
#[derive(Clone)]
pub struct Mock {
    /// What it stands for.
    pub name: String,
    pub passing: Vec<Passing>,
    /// It stands for a function whose real body is there too.
    pub is_optional: bool,
    /// It is not one of WinCC OA's own, so its real answers may follow rules that a search does not know.
    pub is_written_in_ctrl: bool,
}

impl Mock {
    /// The code of the error with which a mock stops the function under test.
    pub const END_CODE: u64 = 99_999;
}

pub struct Image<'p> {
    pub program: &'p Program,
    /// The rules of which the other behaviour holds.
    pub turned: Rules,
    pub mocks: FxHashMap<FunctionId, Mock>,
    /// The function that says whether a test mocks an optional one.
    pub is_mocked: Option<FunctionId>,
    /// The variables that every test has to set before it uses them.
    pub made_up: FxHashSet<VariableId>,
    /// A name for each call that edits elsewhere leave alone.
    pub(crate) call_names: FxHashMap<NodeId, String>,
    pub(crate) natives: FxHashMap<&'static str, Native>,
}

impl<'p> Image<'p> {
    pub fn new(program: &'p Program, turned: Rules) -> Self {
        let (mocks, is_mocked, made_up, call_names) = Default::default();
        Self { program, turned, mocks, is_mocked, made_up, call_names, natives: builtins::natives() }
    }

    pub fn with_mocks(self, mocks: FxHashMap<FunctionId, Mock>, is_mocked: Option<FunctionId>) -> Self {
        let (program, mut call_names) = (self.program, FxHashMap::default());
        for (id, function) in program.functions.iter().filter(|(id, _)| !mocks.contains_key(id)) {
            let (scope, mut counts) = (Scope::of_function(program, id), FxHashMap::<String, u32>::default());
            for call in function.roots().flat_map(Node::expressions) {
                let ExprKind::Call(callee, ..) = &call.kind else { continue };
                let name = match scope.callee(callee) {
                    Callee::Function(callee) => {
                        mocks.get(&callee).map_or_else(|| program.function_name(callee), |it| it.name.clone())
                    }
                    Callee::Builtin(_) => continue,
                    _ => String::new(),
                };
                let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                call_names.insert(call.id, format!("{}/{name}#{count}", program.function_name(id)));
            }
        }
        Self { mocks, is_mocked, call_names, ..self }
    }
}
