//! Issues and pull requests, against stand-ins for `gh` and `glab`.

mod real_clis;
pub mod stand_ins;

use std::path::{Path, PathBuf};

use git_okstra::internals::{
    ErrorKind, Explain, Forge, HostedProject, OfferedBranch, Publication, Service, Wording,
    pull_request_template, read_issue,
};
use serde_json::{Value, json};

use crate::sys::forge::stand_ins::StandIn;
use crate::worktree::fixture::{self, sealed};

const PROPOSAL: Wording = Wording {
    title: "--Fix\nit",
    body: "Text\n/merge\n",
    base: "main",
    head: OfferedBranch { branch: "fix/t", fork: None },
    draft: true,
};

/// A sealed test's `PATH` is one folder of its own.
fn bin() -> PathBuf {
    std::env::var_os("PATH").unwrap().into()
}

fn forge(url: &str) -> Option<Forge> {
    Forge::for_remote(Path::new("."), url)
}

#[test]
fn the_host_and_what_is_installed_choose_the_program() {
    sealed(|| {
        let kind = |url| forge(url).map(|forge| forge.kind());
        let glab = StandIn::glab(&bin());
        assert_eq!(kind("git@github.com:acme/shop"), None);
        StandIn::gh(&bin());
        assert_eq!(kind("git@github.com:acme/shop"), Some(Service::GitHub));
        assert_eq!([kind("../remote.git"), kind("git@code.example:a/b")], [None, None]);
        glab.answers("auth-status", "");
        assert_eq!(kind("git@code.example:a/b"), Some(Service::GitLab));
    });
}

#[test]
fn a_github_pull_request_is_opened_once_and_never_mistaken_for_a_strangers() {
    sealed(|| {
        let (gh, forge) = (StandIn::gh(&bin()), forge("https://t@github.com/acme/shop").unwrap());
        let listed = |owner: &str| {
            json!([{"number": 7, "url": "u", "title": "--Fix it", "body": "Text\r\n/merge",
                "baseRefName": "main", "isCrossRepository": true, "headRepositoryOwner": {"login": owner}}])
        };
        gh.answers("pr-list", listed("stranger"));
        assert_eq!(forge.publish(PROPOSAL).unwrap().url, "https://github.com/acme/shop/pull/7");
        let fork = HostedProject::parse("git@github.com:me/shop");
        let forked =
            Wording { head: OfferedBranch { branch: "fix/t", fork: fork.as_ref() }, ..PROPOSAL };
        assert_eq!(forge.publish(forked).unwrap().outcome, Publication::Opened);
        assert_eq!(
            gh.last_call(),
            "pr create --head me:fix/t --repo github.com/acme/shop --title --Fix it --body-file - --base main --draft"
        );
        assert_eq!(gh.body(), PROPOSAL.body);

        gh.answers("pr-list", listed("Me"));
        assert_eq!(forge.publish(forked).unwrap().outcome, Publication::Unchanged);
        let long = "한".repeat(200_000);
        assert_eq!(
            forge.publish(Wording { body: &long, ..forked }).unwrap().outcome,
            Publication::Updated
        );
        assert!(gh.last_call().ends_with(" repos/acme/shop/pulls/7"));
        assert!(gh.body().contains("Cut here") && gh.body().chars().count() < 65_536);
    });
}

#[test]
fn a_gitlab_request_from_a_fork_stays_a_draft_and_carries_no_quick_action() {
    sealed(|| {
        let (glab, forge) = (StandIn::glab(&bin()), forge("git@gitlab.com:acme/shop").unwrap());
        glab.answers("GET-acme%2Fshop", json!({"id": 1}));
        glab.answers("GET-me%2Fshop", json!({"id": 2}));
        let fork = HostedProject::parse("git@gitlab.com:me/shop");
        let forked =
            Wording { head: OfferedBranch { branch: "fix/t", fork: fork.as_ref() }, ..PROPOSAL };
        assert_eq!(forge.publish(forked).unwrap().outcome, Publication::Opened);
        assert!(glab.last_call().ends_with(" projects/me%2Fshop/merge_requests"));
        let mut sent: Value = serde_json::from_str(&glab.body()).unwrap();
        let expected = json!({"title": "Draft: --Fix it", "description": "Text\n\u{200b}/merge",
            "target_branch": "main", "source_branch": "fix/t", "target_project_id": 1});
        assert_eq!(sent, expected);

        let stored = json!({"iid": 7, "web_url": "u", "draft": true, "source_project_id": 2});
        sent.as_object_mut().unwrap().extend(stored.as_object().unwrap().clone());
        glab.answers("GET-merge_requests", json!([sent]));
        assert_eq!(forge.find(PROPOSAL.head).unwrap(), None);
        assert_eq!(
            forge.publish(Wording { draft: false, ..forked }).unwrap().outcome,
            Publication::Unchanged
        );
        assert_eq!(
            forge.publish(Wording { base: "next", ..forked }).unwrap().outcome,
            Publication::Updated
        );
    });
}

#[test]
fn an_issue_becomes_a_brief() {
    sealed(|| {
        let read =
            |reference, remote| read_issue(Path::new("."), reference, remote).map(|it| it.brief());
        let (hub, lab) = (Some("git@github.com:a/b"), Some("git@gitlab.com:a/b"));
        assert_eq!(read("4", hub).unwrap_err().message(), "gh is not installed");
        let (gh, glab) = (StandIn::gh(&bin()), StandIn::glab(&bin()));
        assert!(read("4", hub).unwrap_err().message().contains("HTTP 404"));
        gh.answers("issue-view", json!({"title": "Slow", "body": "It is.", "url": "hub"}));
        glab.answers("GET-4", json!({"title": "Slow", "description": null, "web_url": "lab"}));
        glab.answers("GET-notes", "[]");
        for (reference, remote) in
            [("#4", hub), ("https://github.com/a/b/issues/4#issuecomment-1", lab)]
        {
            assert_eq!(read(reference, remote).unwrap(), "# Slow\n\nIt is.\n\nIssue: hub\n");
        }
        for (reference, remote) in [("4", lab), ("https://code.example/a/b/-/issues/4", None)] {
            assert_eq!(read(reference, remote).unwrap(), "# Slow\n\nIssue: lab\n");
        }
        for reference in ["--web", "4"] {
            assert_eq!(read(reference, None).unwrap_err().kind(), ErrorKind::BadInput);
        }
    });
}

#[test]
fn the_default_template_is_found_or_else_the_only_one() {
    sealed(|| {
        let project = fixture::Project::with("mkdir -p .github/PULL_REQUEST_TEMPLATE");
        for (script, expected) in [
            ("echo one > .github/PULL_REQUEST_TEMPLATE/a.md", Some("one\n")),
            ("echo two > .github/PULL_REQUEST_TEMPLATE/b.md", None),
            (r"printf '\357\273\277# Why\r\n' > docs/Pull_Request_Template.md", Some("# Why\n")),
        ] {
            project.run(&project.repo, &format!("{script}; git add .; git commit -qm Template"));
            let found = pull_request_template(&project.opened, &project.commit_id("HEAD")).unwrap();
            assert_eq!(found.as_deref(), expected);
        }
    });
}
