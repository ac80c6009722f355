//! Tells a likely defect from a fault that needs a broken contract or an invented state.

use vouchsafe_ir::{Class, Trap};
use vouchsafe_search::{Draw, Trace};
use vouchsafe_solve::{Cause, Domain, Value, Var, Variables};

use crate::{Fault, Holder, Machine, Role, Source, Stop};

impl Machine<'_> {
    /// Whether any caller could choose this input: a number among the arguments or in a buffer that one points to,
    /// or the failure of an allocation.
    fn is_plain(&self, var: Var) -> bool {
        let types = &self.program.types;
        let role_of = |var| match self.inputs.cell(var)?.holder {
            Holder::Object(id) => Some((self.inputs.role(id)?, self.shape(id)?.element)),
            _ => None,
        };
        let is_number = |ty: Option<_>| ty.is_none_or(|ty| matches!(types.class(ty), Some(Class::Int | Class::Float)));
        match (self.inputs.source(var), role_of(var)) {
            (Source::Fails(_) | Source::WarmUps | Source::Repeats(_) | Source::Times(_), _) => true,
            (_, Some((Role::Param { .. }, ty))) => is_number(ty),
            (_, Some((Role::Pointee(pointer), ty))) => {
                is_number(ty) && matches!(role_of(pointer), Some((Role::Param { .. }, _)))
            }
            _ => false,
        }
    }

    /// Whether the values that made the last run fault came from plain inputs alone. `trace` is that run's.
    pub fn is_plainly_caused(&self, trace: &Trace) -> bool {
        let Some(Stop::Fault(fault)) =
            self.stop.filter(|_| self.program.is_public(&self.program.functions[self.inputs.function]))
        else {
            return false;
        };
        let inputs_of = |value: Value| trace.graph.inputs_of(value, 200).into_iter().map(|input| input.0);
        let mut causes = self.culprits.into_iter().flat_map(inputs_of).peekable();
        match fault {
            // Nothing says which call takes an object over, or which has to come first.
            Fault::DanglingPointer | Fault::BadFree | Fault::Assertion if self.prepared_calls > 0 => false,
            _ if self.handles.iter().any(|handle| handle.is_raw) => false,
            // The length was checked, and still the access is just past it.
            Fault::PastLength => {
                let [length, overshoot] = self.culprits;
                let is_checked = |var| trace.events.iter().any(|event| inputs_of(event.value).any(|it| it == var));
                (1..=4).contains(&overshoot.word) && length.word != 0 && inputs_of(length).any(is_checked)
            }
            Fault::Uninitialised | Fault::DanglingPointer | Fault::BadFree | Fault::OutOfBounds => {
                let is_garbage = self.culprits.iter().any(|&it| trace.graph.term(it).cause == Cause::Uninitialised);
                is_garbage || causes.all(|var| self.is_plain(var))
            }
            Fault::Assumption(_) => causes.all(|var| self.is_plain(var)),
            Fault::Trap(Trap::FunctionType) => true,
            Fault::Misaligned
            | Fault::Overlap
            | Fault::UnrelatedPointers
            | Fault::WildPointer
            | Fault::Trap(Trap::InvalidValue) => false,
            _ => causes.peek().is_some() && causes.all(|var| self.is_plain(var)),
        }
    }

    /// Whether the last run set nothing but plain inputs. `trace` is that run's.
    pub fn is_plainly_set_up(&self, trace: &Trace) -> bool {
        let is_end_of_buffer =
            |var| self.buffer_limits.iter().any(|limit| trace.graph.as_var(limit.given_by) == Some(var));
        let is_no_enumerator = |draw: &Draw| matches!(self.inputs.domain(draw.var), Domain::Bits { named: named @ [_, ..], .. } if !named.contains(&draw.word));
        trace.draws.iter().all(|draw| {
            !draw.is_set
                || (self.is_plain(draw.var) && !is_no_enumerator(draw))
                || is_end_of_buffer(draw.var)
                || matches!(self.inputs.source(draw.var), Source::Chooses(_))
        })
    }
}
