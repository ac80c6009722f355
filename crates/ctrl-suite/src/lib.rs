//! A CTRL file under test: its isolated copy, its goals, its functions as subjects, and the text of its tests.

mod conformance;
mod isolate;
mod literal;
mod outline;
mod probes;
mod runner;
mod script;
mod subject;
pub mod test_file;
mod unit;

pub use conformance::{Conformance, Encoding, Form, Installation, Log, Observed, conformance, forms_of};
pub use outline::{Outline, in_copy, outlined};
pub use probes::{Aim, Probe};
pub use runner::{Runner, TestRun, ending_under};
pub use script::Script;
pub use subject::{FunctionSubject, GivenStrings, Suspect};
pub use unit::Unit;
