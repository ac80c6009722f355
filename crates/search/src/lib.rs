//! Finds inputs that meet a subject's goals, and makes them small.
//!
//! It sees only inputs, feedback and path constraints: nothing here knows a language.

mod enliven;
mod explore;
mod flip;
mod input;
mod mutate;
mod provoke;
mod rejoin;
mod shrink;
mod subject;
mod symbolic;
mod trace;
mod wander;

pub use enliven::enliven;
pub use explore::{Explorer, Stop};
pub use input::Input;
pub use shrink::shrink;
pub use subject::*;
pub use trace::*;
