//! The steps that phases share.

pub mod assess;
pub mod ballots;
pub mod context;
pub mod examination;
pub mod merge;
pub mod plan_review;
pub mod protocol;
pub mod review;
pub mod screen;
pub mod write;
