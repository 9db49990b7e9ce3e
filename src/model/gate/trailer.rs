//! Finds the tasks that a commit message names.

use itertools::Itertools;

use crate::model::id::TaskName;

pub const TASK_TRAILER: &str = "Okstra-Task";

/// Each task that an `Okstra-Task:` line names, once. A squash moves such lines into the
/// middle of a message and indents them, so they count anywhere.
pub fn task_trailers(message: &str) -> Vec<TaskName> {
    message
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case(TASK_TRAILER))
        .filter_map(|(_, value)| value.trim().parse().ok())
        .unique()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailers_count_anywhere_and_once() {
        let message = "Squashed\r\n\r\n    Okstra-Task: p:auth:A\r\n\nmore\nokstra-task:p:auth:a\n\
            Okstra-Task: p:general:한\n";
        let names = task_trailers(message).iter().join(" ");
        assert_eq!(names, "auth/a general/한");
    }

    #[test]
    fn prose_about_the_trailer_names_no_task() {
        let message = "Explain Okstra-Task: p:g:x\n\nOkstra-Task: lines name a task\nOkstra-Task:";
        assert_eq!(task_trailers(message), []);
    }
}
