//! A specification, and the call sequences that follow from it. Nothing here runs or writes C.

mod arguments;
mod contradiction;
mod eval;
mod lower;
mod model;
mod novelty;
mod objectives;
mod observer;
mod ordering;
mod planner;
mod random;
mod scenario;
mod state;
mod step;
mod suggestion;
mod syntax;

pub use arguments::{RAMP_PERIOD, resized};
pub use eval::{Machine, Stop};
pub use model::{Check, CheckKind, Domain, Fault, Model, Operation, Piece, Storage, Template, Type};
pub use objectives::{Aim, Objective};
pub use observer::Observer;
pub use ordering::{Ordering, Role};
pub use planner::{Plan, Planned, Reach};
pub use random::Walker;
pub use scenario::{Call, Injection, Item, Move, Scenario, Target, Thoroughness};
pub use state::{ObjectId, State, Value};
pub use step::{Filling, Step, Taken, World};
pub use suggestion::Precedents;
pub use syntax::{Preamble, Syntax};
pub use vouchsafe_expr::{Binary, Name, Problem, Span};
