//! Discussions and the memory.

mod follow_ups;
mod memory;
mod rounds;
