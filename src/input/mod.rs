//! Reads what people and agents write: briefs, plans, responses and answers.

pub mod brief;
pub mod file;
pub mod lenient;
pub mod plan;
#[cfg(test)]
mod properties;
pub mod protection;
pub mod response;
pub mod schema;
