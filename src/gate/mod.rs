//! The commit gate and the push gate, and the hooks that run them.

pub mod caller;
pub mod commit;
pub mod hooks;
pub mod push;
