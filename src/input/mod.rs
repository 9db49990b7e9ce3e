//! Reads what people and agents write: briefs, plans, responses and answers.

pub(crate) mod brief;
pub(crate) mod file;
pub(crate) mod lenient;
pub(crate) mod material;
mod outline;
pub(crate) mod plan;
#[cfg(test)]
mod properties;
pub(crate) mod protection;
pub(crate) mod response;
pub(crate) mod schema;
#[cfg(test)]
pub(crate) mod tests;
