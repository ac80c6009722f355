//! The pipeline from a source file, and the suite that it may have, to a confirmed suite and its evidence.

mod approvals;
mod arrange;
mod assumptions;
mod candidates;
mod check;
mod confirmation;
mod counted;
pub mod ctrl;
mod digests;
mod error;
mod evidence;
mod existing;
mod export;
mod findings;
mod goals;
mod jobs;
mod labels;
mod memo;
mod mutation;
mod observed;
mod options;
mod past;
mod pipeline;
mod proofs;
mod purpose;
mod replay;
mod review;
mod scaffold;
mod schedule;
mod select;
mod store;
mod strengthen;
mod tables;
mod verdicts;

pub use approvals::{Review, approve, knows_test};
pub use check::{Checked, check, refresh};
pub use error::Error;
pub use export::{Exported, NOT_EXPORTED, export};
pub use mutation::mutate;
pub use options::{Accept, Isolate, LARGEST_BUDGET, Options, Progress, Settings, Stage, Strength};
pub use past::options_of;
use pipeline::subjects;
pub use pipeline::{Generated, cached, generate, threads};
pub use review::{Change, ChangeKind};
pub use scaffold::scaffold;
pub use vouchsafe_c_suite::Style;

const TOOL: &str = concat!("vouchsafe ", env!("CARGO_PKG_VERSION"));

fn pretty_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("keys are text") + "\n"
}
