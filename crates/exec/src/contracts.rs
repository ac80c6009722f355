//! The user's assumptions, which hold whenever their function is entered.

use vouchsafe_ir::{FunctionId, Passing};
use vouchsafe_search::Hint;
use vouchsafe_solve::Value;

use crate::calls::Arguments;
use crate::machine::{Machine, Step};
use crate::{Fault, Stop};

#[derive(Clone, Copy, Debug)]
pub struct Contract {
    /// What the caller knows it by.
    pub number: u16,
    pub function: FunctionId,
    /// Takes the function's arguments, and says whether the assumption holds.
    pub predicate: FunctionId,
    /// A buffer parameter, and how many elements it has.
    pub length: Option<(usize, Length)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Length {
    Param(usize),
    Fixed(u64),
}

impl<'p> Machine<'p> {
    pub(crate) fn has_stated_length(&self) -> bool {
        self.image.contracts_of(self.inputs.function).any(|contract| contract.length.is_some())
    }

    /// A test must not break its function's assumptions; code that breaks a callee's is at fault.
    pub(crate) fn check_contracts(&mut self, function: FunctionId, args: Arguments) -> Step<'p> {
        for contract in self.image.contracts_of(function) {
            let Some(body) = &self.program.functions[contract.predicate].body else { continue };
            let skipped = usize::from(args.slots.first().is_some_and(|slot| slot.passing == Passing::Result));
            let (first, count) = (args.base + skipped, body.params.len());
            let base = args.base + args.slots.len();
            self.reserve_registers(base + count);
            self.registers.copy_within(first..first + count, base);
            let (depth, events) = (self.frames.len(), self.trace.events.len());
            let outcome =
                self.call_defined(contract.predicate, Arguments { base, slots: &body.params, results: &body.results });
            self.frames.truncate(depth);
            // No native run calls the predicate.
            self.record
                .iter_mut()
                .for_each(|record| record.counters.retain(|&counted, _| counted != contract.predicate));
            let holds =
                outcome.map_err(|stop| if matches!(stop, Stop::Fault(_)) { Stop::Implausible } else { stop })?[0];
            if !self.decide(u32::MAX / 2 + u32::from(contract.number), holds)? {
                self.trace.hints.push(Hint::Make(holds, 1));
                let last = self.trace.events[events..].last().map_or(Value::default(), |event| event.value);
                return if depth == 0 {
                    Err(Stop::Implausible)
                } else {
                    self.fault(Fault::Assumption(contract.number), [last, holds])
                };
            }
        }
        Ok(())
    }
}
