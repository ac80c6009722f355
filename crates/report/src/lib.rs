//! Stored evidence as pages for people and as files for CI. It returns text, and never prints.

mod cobertura;
mod elements;
mod error;
mod explain;
mod folder;
mod format;
mod gate;
mod html;
mod json;
mod junit;
mod lcov;
mod lines;
mod locate;
mod mutation;
mod project;
mod sarif;
mod text;
mod trace;
mod wording;

pub use error::Error;
pub use explain::Story;
pub use folder::{Ignored, write};
pub use format::Format;
pub use gate::Threshold;
pub use html::{MODEL_PAGE, model_page, objective_counts, objective_status};
pub use json::schema;
pub use locate::find_suite;
pub use project::{Missing, Project, Unit};
pub use text::printable;
pub use wording::{Status, change_words, counted, credit_name, fate_words, reason, wanted};
