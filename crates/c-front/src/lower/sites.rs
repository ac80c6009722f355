//! Follows the sites of statements and calls from LLVM's instructions to ours.

use std::collections::BTreeSet;

use vouchsafe_ir::{CallSite, Inst, Pc, Statement};

use crate::sites::Sites;

/// Where the code of each of LLVM's instructions begins. For one without code, that is where the next one's does.
pub struct Positions {
    begins: Vec<Pc>,
    /// The numbers of LLVM's instructions that start a statement.
    entries: BTreeSet<usize>,
    /// Our instructions that do, which may be neither left out nor jumped over.
    pinned: BTreeSet<Pc>,
}

impl Positions {
    pub fn new(sites: &Sites) -> Self {
        let entries = sites.statements.iter().flat_map(|(_, entries)| entries).copied().collect();
        Self { begins: Vec::new(), entries, pinned: BTreeSet::new() }
    }

    /// Must be told of every instruction of the function, in order.
    pub fn begin(&mut self, pc: Pc) {
        if self.entries.contains(&self.begins.len()) {
            self.pinned.insert(pc);
        }
        self.begins.push(pc);
    }

    pub fn is_pinned(&self, pc: Pc) -> bool {
        self.pinned.contains(&pc)
    }

    pub fn statements(&self, sites: &Sites) -> Vec<Statement> {
        let statement = |&((line, column), ref entries): &(_, Vec<usize>)| {
            let insts: BTreeSet<_> = entries.iter().filter_map(|&entry| self.begins.get(entry).copied()).collect();
            Statement { line, column, insts: insts.into_iter().collect() }
        };
        sites.statements.iter().map(statement).collect()
    }

    pub fn call_sites(&self, sites: &Sites, insts: &[Inst]) -> Vec<CallSite> {
        let site = |&((line, column), ref callee, number): &(_, Option<String>, usize)| {
            let mut code = *self.begins.get(number)?..*self.begins.get(number + 1)?;
            let call = code.clone().find(|&pc| matches!(insts[pc as usize], Inst::Call { .. }));
            Some(CallSite { line, column, callee: callee.clone(), inst: call.or(code.next_back())? })
        };
        sites.calls.iter().filter_map(site).collect()
    }
}
