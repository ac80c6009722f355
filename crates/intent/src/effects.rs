//! Makes sure that a compiled predicate only looks. Its text cannot tell, because of macros.

use std::collections::BTreeSet;

use vouchsafe_ir::{Body, Call, Class, Constant, Inst, Operand, Program, Treatment};

/// They change something although no argument says so.
const STATEFUL: [&str; 2] = ["strtok", "alloca"];

/// The error continues a sentence about the assumption.
pub fn check(program: &Program, body: &Body) -> Result<(), String> {
    // The registers that point into the predicate's own frame, where clang puts structs that come by value.
    let mut local = BTreeSet::new();
    for &inst in &body.insts {
        let is_local = |address: Operand| !address.is_constant() && local.contains(&address.index());
        match inst {
            Inst::Alloca { dst, .. } => _ = local.insert(dst as usize),
            Inst::Member { dst, base, .. } | Inst::Offset { dst, base, .. } if is_local(base) => {
                local.insert(dst as usize);
            }
            Inst::Store { address, .. } if !is_local(address) => return Err("writes memory".into()),
            Inst::Call { call } => check_call(program, &body.calls[call as usize], is_local)?,
            Inst::Unmodelled { what } => {
                return Err(format!("uses {}, which is not modelled", body.unmodelled[what as usize]));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_call(program: &Program, call: &Call, is_local: impl Fn(Operand) -> bool) -> Result<(), String> {
    let Some(Constant::Function(callee)) = program.constant(call.callee) else {
        return Err("calls through a pointer".into());
    };
    let (callee, types) = (&program.functions[callee], &program.types);
    let signature = callee.ty.and_then(|ty| types.signature(ty));
    let may_write = |index: usize| match signature {
        Some(signature) => {
            signature.params.get(index).is_none_or(|it| types.pointee(it.ty).is_some_and(|to| !types[to].is_const))
        }
        // What only the compiler declares is like `memcpy`.
        None => index == 0,
    };
    let writes = call.args.iter().enumerate().any(|(index, &(arg, slot))| {
        slot.class == Class::Pointer
            && may_write(index)
            && !is_local(arg)
            && program.constant(arg) != Some(Constant::Word(0))
    });
    if callee.treatment() != Treatment::Library || callee.never_returns || STATEFUL.contains(&callee.name.as_str()) {
        Err(format!("calls `{}`, but may call only functions such as `strlen` that just compute", callee.name))
    } else if writes {
        Err(format!("calls `{}`, which writes memory", callee.name))
    } else {
        Ok(())
    }
}
