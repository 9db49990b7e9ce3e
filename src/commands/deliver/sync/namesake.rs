//! Two clones have each created a task of one name. Records name their task, so neither can be
//! renamed: the one that was published first keeps the name.

use crate::error::{Error, Explain, anyhow};
use crate::hint::{Flag, Verb};
use crate::model::id::ObjectId;
use crate::model::text::excerpt;
use crate::store::Chain;
use crate::workspace::Workspace;

pub(super) fn report(
    workspace: &Workspace,
    chain: &Chain,
    theirs: &ObjectId,
    remote: &str,
) -> Error {
    let name = &chain.owner();
    let other = workspace.store.load_at(name, theirs).map(|task| {
        let by = excerpt(&task.origin().entry.record.by, 80);
        format!(": {:?}, by {by}", excerpt(task.title(), 60))
    });
    let copy = Verb::Brief.on(name).and(" | ").and(Verb::New.on(format!("{name}-2")));
    anyhow!("{remote} has another task of this name{}", other.unwrap_or_default())
        .hint(Verb::Sync.bare().arg(remote).flag(Flag::TakeTheirs).raw(name))
        .hint(copy.with(Flag::TaskBrief, "-").lead("before that, to go on with yours"))
}
