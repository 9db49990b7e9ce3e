//! Runs checks on a tree that is nobody's commit, and says how each one failed.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::shell::{Purpose, setup_commands};
use super::trial::{Trial, trial, with_neighbours};
use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::id::{Digest, ObjectId};
use crate::model::text::{printable, secret};
use crate::model::verdict::check::{Check, CheckResult, CheckStatus};
use crate::model::verdict::experiment::{CheckFailure, FailureKind};
use crate::model::verdict::split::scripts_run_by;
use crate::sys::files::if_present;

/// What compilers and interpreters say when they do not get as far as a test.
const DOES_NOT_BUILD: &str = r"could not compile|error\[E\d+\]|\[(build|setup) failed\]|COMPILATION ERROR|Compilation failed|cannot find symbol|error TS\d+|\.(c|cc|cpp|h):\d+:\d+: (fatal )?error|undefined reference|Syntax ?[Ee]rror|ImportError|ModuleNotFoundError|Cannot find module|ERR_MODULE_NOT_FOUND";

/// What interpreters say of a function, a method or an argument that is not there.
const LACKS_A_NAME: &str = r"unexpected keyword argument|positional arguments? but|has no attribute|NameError|NoMethodError|is not (a function|a constructor|defined)|: (command )?not found";

/// What test frameworks say of a failed assertion, about as often as one fails.
const ASSERTION_FAILS: &str = r"AssertionError|AssertionFailed|ComparisonFailure|[Aa]ssertion (`.*` )?failed|(?m:^E +assert )|DID NOT RAISE|did not panic|operator: '?(ok|notOk|\w*[eE]qual|throws|match|doesNotMatch)|expect\(received\)|_test\.go:\d+: |Failure/Error: expect|Failed asserting|(?m:^Failure:)|Assert\.\w+\(\) Failure";

/// What programs say when they stop on an error.
const CRASHES: &str = r"\w(Error|Exception)\b|(?m:^\s*Error: )|Traceback \(most|: (command )?not found|attempt to \w+|index out of bounds|called `\w+::unwrap|overflowed its stack|(?m:^panic: )|Segmentation fault";

pub struct Probe {
    pub failures: Vec<CheckFailure>,
    /// That of the last check.
    pub output: Option<String>,
}

/// With `until_failure`, the checks after the first that fails are not run. Checks that have
/// all passed on a tree are not run there again.
pub fn probe(run: &Run, commit: &ObjectId, checks: &[Check], until_failure: bool) -> Result<Probe> {
    let (workspace, passed) = (run.session.workspace, mark_of_passing(run, commit, checks)?);
    if workspace.store.local.path(&passed).exists() {
        return Ok(Probe { failures: Vec::new(), output: None });
    }
    let purpose = if until_failure { Purpose::FirstFailure } else { Purpose::Experiment };
    let failure = |result: &CheckResult, how| {
        let CheckResult { label, command, output, .. } = result.clone();
        CheckFailure { label, command, how, output }
    };
    let results = match trial(run, commit, None, purpose, checks)? {
        Trial::Ran(results) => results,
        Trial::SetupFailed(result) => {
            return Ok(Probe {
                failures: vec![failure(&result, FailureKind::SetupFails)],
                output: None,
            });
        }
    };
    let failed = results.iter().filter(|result| result.exit_code != Some(0));
    let failures = failed.map(|result| Ok(failure(result, how(run, commit, result)?)));
    let failures: Vec<_> = failures.collect::<Result<_>>()?;
    if failures.is_empty() {
        workspace.store.local.jot(passed, b"")?;
    }
    Ok(Probe { failures, output: results.last().and_then(|last| last.output.clone()) })
}

/// The local file that is there once all of `checks` have passed on the commit's tree.
pub fn mark_of_passing(run: &Run, commit: &ObjectId, checks: &[Check]) -> Result<PathBuf> {
    let commands = checks.iter().map(|it| &it.command).collect_vec();
    let tree = run.session.workspace.repo.tree_of(commit)?;
    let inputs = (tree, setup_commands(run)?, commands, run.task.setup().generation);
    Ok(Path::new("passed").join(with_neighbours(run, Digest::of_value(&inputs))?.as_str()))
}

fn how(run: &Run, commit: &ObjectId, result: &CheckResult) -> Result<FailureKind> {
    static BUILD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(DOES_NOT_BUILD).expect("it is valid"));
    let workspace = run.session.workspace;
    if result.status == CheckStatus::TimedOut {
        return Ok(FailureKind::TimesOut);
    }
    let output = output_of(run, result.output.as_deref())?;
    // A script that `setup` makes is in no commit either, so the shell must also complain of it.
    for script in scripts_run_by(&result.command) {
        let script = script.to_string_lossy();
        if workspace.repo.trees().file_at(commit, &script)?.is_none()
            && output.lines().next().is_some_and(|line| line.contains(&*script))
        {
            return Ok(FailureKind::LacksScript);
        }
    }
    Ok(if BUILD.is_match(&output) { FailureKind::DoesNotBuild } else { FailureKind::Fails })
}

/// Whether the check failed for want of a name, with no sign that an assertion did.
pub fn only_lacks_a_name(run: &Run, failure: &CheckFailure) -> Result<bool> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(LACKS_A_NAME).expect("it is valid"));
    let output = output_of(run, failure.output.as_deref())?;
    let lacks_one = failure.how == FailureKind::DoesNotBuild || NAME.is_match(&output);
    Ok(lacks_one && !output.contains("AssertionError"))
}

/// How many assertions the output tells of. With none, a check that shows no sign of a crash
/// counts as one, so that a framework that is not known here is taken at its exit code.
pub fn failed_assertions(run: &Run, failure: &CheckFailure) -> Result<usize> {
    static SIGNS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| [ASSERTION_FAILS, CRASHES].map(|it| Regex::new(it).expect("it is valid")));
    let ([assertion, crash], output) = (&*SIGNS, output_of(run, failure.output.as_deref())?);
    Ok(match assertion.find_iter(&output).count() {
        0 => usize::from(failure.how == FailureKind::Fails && !crash.is_match(&output)),
        count => count,
    })
}

/// A command's output, fit to be shown. Empty if it ran in another clone.
pub fn output_of(run: &Run, name: Option<&str>) -> Result<String> {
    let log = name.map(|name| run.session.workspace.store.local.output(&run.task.name, name));
    let bytes = log.map(|log| if_present(fs_err::read(log))).transpose()?.flatten();
    Ok(secret::mask(&printable(&String::from_utf8_lossy(&bytes.unwrap_or_default()))).into_owned())
}
