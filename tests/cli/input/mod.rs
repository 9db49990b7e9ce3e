//! The files that people write.

mod limits;
mod saved_files;
mod specifications;
