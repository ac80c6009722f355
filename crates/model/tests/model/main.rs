//! The language and the planner, without any C.

mod language;
mod planning;

use vouchsafe_model::{Model, Syntax};

/// The model, or the first line of what is wrong with it.
fn read(text: &str) -> Result<Model, String> {
    let model = Syntax::parse(text).and_then(|syntax| Model::new(&syntax, [("LIMIT".to_owned(), 3)].into()));
    model.map_err(|problem| problem.shown("m", text).lines().next().unwrap().to_owned())
}
