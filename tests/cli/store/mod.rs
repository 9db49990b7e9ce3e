//! Records: their formats, and sharing them.

mod cache;
mod damaged_records;
mod formats;
mod merges;
mod privacy;
mod signatures;
mod sync;
