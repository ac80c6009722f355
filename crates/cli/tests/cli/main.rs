//! Uses the command as a user would.

mod closing;
mod constructs;
mod findings;
mod generation;
mod project;
mod report;
