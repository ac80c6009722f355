//! Uses the command as a user would.

mod api;
mod cert;
mod closing;
mod constructs;
mod cover;
mod ctrl;
mod findings;
mod generation;
mod life;
mod model;
mod mutation;
mod project;
mod projects;
mod report;
mod review;
