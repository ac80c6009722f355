//! Runs one function of a program on inputs that are drawn as it reads them.
//!
//! Every run is concrete and records its expression graph, so it is a symbolic run of one path too.

mod api;
mod calls;
mod contracts;
mod entry;
mod fault;
mod goals;
mod heap;
mod image;
mod inputs;
mod interpret;
mod lengths;
mod library;
mod machine;
mod memory;
mod probes;
mod record;
mod routes;
mod sequence;
mod stand_in;
mod stubs;
mod subject;
mod triage;

pub use contracts::{Contract, Length};
pub use fault::{Fault, Place, Stop};
pub use image::{Image, ObjectId, Referent};
pub use inputs::{Cell, Holder, Inputs, PAGE, Role, Source, StubCall, element_at};
pub use machine::Machine;
pub use memory::{Shape, Storage};
pub use probes::{Effects, Outcome, Probes, RESULT};
pub use record::*;
pub use sequence::Handle;
pub use stand_in::{StandIn, StandIns};
pub use subject::{FunctionSubject, Suspect};
pub use vouchsafe_goals::{Fact, Reliance, Witness};
