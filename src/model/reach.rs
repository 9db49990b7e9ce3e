//! Follows links of any kind, cycles included.

use std::hash::Hash;

use indexmap::IndexSet;

/// `starts` and all that they lead to by `links`, nearest first.
pub fn reachable<T: Eq + Hash, Links: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    links: impl Fn(&T) -> Links,
) -> IndexSet<T> {
    let (mut reached, mut next) = (IndexSet::from_iter(starts), 0);
    while let Some(found) = reached.get_index(next).map(&links) {
        reached.extend(found);
        next += 1;
    }
    reached
}
