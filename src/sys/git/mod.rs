//! Git behind one wrapper: [`Repo`] for objects, refs and history, and [`Git`] for the CLI.
//!
//! git2 is silently wrong about working files under sparse checkout, LFS and filters, so all
//! that touches them, the index, signing, effective config or the network goes through the CLI.

mod blame;
mod command;
mod compose;
mod config;
mod diff;
mod filter_state;
mod history;
mod index;
mod landed;
mod locks;
mod memo;
mod merge;
mod pushes;
mod registry;
mod remote_branch;
mod remotes;
mod repo;
mod signers;
pub(crate) mod stand_in;
mod transport;

pub use blame::BlamedLine;
pub use command::{Git, nul_separated, nul_separated_paths};
pub use config::{GitConfig, users_git_folder};
pub use diff::{ChangedEntry, FileStat, staged_paths};
pub use filter_state::link_filter_state;
pub use locks::{clear_stale_lock, lock_in_use};
pub use memo::{remembered, version_of};
pub use merge::{Lack, merge_text};
pub use registry::{Checkout, Head, HeadReader, is_valid_branch_name, linked_git_dir};
pub use repo::{Repo, object_id};
pub use signers::Signers;
pub use transport::PushFailed;
