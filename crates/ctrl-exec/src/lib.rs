//! Runs CTRL, concretely and symbolically at once. It never touches a file, a network or a real data point.

mod builtins;
mod calls;
mod convert;
mod decisions;
mod expressions;
mod image;
mod inputs;
mod machine;
mod operators;
mod places;
mod rules;
mod statements;
mod value;

pub use builtins::{Assertion, OWN_VERSION, World, supplied_library};
pub use decisions::{Aspect, Edges};
pub use image::{Image, Mock};
pub use inputs::{Drawing, Inputs, MockCall, Saved, Setup};
pub use machine::{Change, Executed, Fault, Flow, Machine, Stop};
pub use rules::{Rule, Rules};
pub use value::*;
