mod op;
pub use op::*;
