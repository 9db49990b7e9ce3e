//! The commit gate and the push gate.

pub(crate) mod caller;
pub(crate) mod commit;
pub(crate) mod push;
