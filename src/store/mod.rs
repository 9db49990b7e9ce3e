//! Records in git refs, and the local state beside them.
