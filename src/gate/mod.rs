//! The commit gate and the push gate, and the hooks that run them.

pub(crate) mod caller;
pub(crate) mod commit;
pub(crate) mod hooks;
pub(crate) mod push;
