//! Clones that share one task through a bare remote.

use serde_json::json;

use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, write_script};
use crate::support::team::{GREET, PARTS, plan_of_parts, together, unchecked_parts};

#[test]
fn one_plans_another_approves_two_run_stages_at_once_and_all_end_alike() {
    let sandbox = Sandbox::project();
    sandbox.set_policy(json!({"projectId": "shop", "share": true}));
    sandbox.guard_remote();
    sandbox.script("all.executor", PARTS);
    let (ann, bea, cal) = (sandbox.member("ann"), sandbox.member("bea"), sandbox.member("cal"));
    ann.start("greet", &plan_of_parts(&["", "", "1, 2"]));
    ann.sync().ok().says("general/greet: sent 3 records");
    bea.sync().ok().says("general/greet: received 3 records");
    bea.approve("greet", "").ok();
    bea.sync().ok();

    cal.okstra("run greet --stage 2").exits(3).says("approved in another clone");
    assert_eq!(sandbox.calls().len(), 0);
    cal.approve("greet", "--commands").ok().says("$ test -s part2");
    let stages = [(&bea, 1), (&cal, 2)];
    for ran in together(&stages, |(member, stage)| member.okstra(&format!("run --stage {stage}"))) {
        ran.ok().never_says("not sh").never_says("not synced");
    }

    ann.sync().ok();
    ann.approve("greet", "--commands").ok();
    ann.okstra("run").ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 3);
    cal.sync().ok();
    cal.okstra("handoff --no-pr").ok();
    let parts = sandbox.server().sh("git show task/greet:part1 task/greet:part2 task/greet:part3");
    assert_eq!(parts.text(), "bea\ncal\nann");
    for member in [&ann, &bea, &cal] {
        member.sync().ok();
        assert_eq!(member.state("greet"), "handed-off");
        for reference in [GREET, "refs/notes/okstra"] {
            assert_eq!(member.tip(reference), sandbox.server().tip(reference));
        }
        member.sh("git okstra fsck; git fsck --strict").ok();
    }
    let notes = sandbox.server().sh("git log --notes=okstra task/greet");
    notes.says("Stage 1 (").says("Stage 2 (").says("Stage 3 (");
}

#[test]
fn sixteen_processes_add_to_one_task_and_its_notes_and_nothing_is_lost() {
    let sandbox = Sandbox::with_approved(&unchecked_parts(&[""; 16]));
    sandbox.script("all.executor", PARTS);
    let (ann, stages) = (sandbox.first_member(), Vec::from_iter(1..=16));
    let runs =
        together(&stages, |stage| ann.okstra(&format!("run --workers none --stage {stage}")));
    let printed: String = runs.iter().map(|ran| ran.ok().stderr.as_str()).collect();
    let records = ann.records(GREET);
    let ends = records.iter().filter(|(_, record)| record["event"].get("run-finished").is_some());
    assert_eq!(ends.count(), 16, "{printed}");
    for stage in stages {
        let note = ann.sh(&format!("git notes --ref=okstra show task/greet-s{stage}"));
        note.ok().says(&format!("Stage {stage} ("));
    }
    ann.sh("git okstra fsck; git fsck --strict").ok();
}

#[test]
fn clones_that_sync_at_one_moment_all_get_their_records_through() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["sync"]).ok();
    let members = ["ann", "bea", "cal", "dan", "eve"].map(|name| sandbox.member(name));
    for member in &members {
        member.sync().ok();
        member
            .sh("git commit -q --allow-empty -m $PWD; git notes --ref=okstra add -m $PWD HEAD~")
            .ok();
        member.okstra("waive greet --commit HEAD --reason Mine").ok();
    }
    for ran in together(&members, |member| member.sync()) {
        ran.ok().says("sent 1 record").never_says("notes");
    }
    assert_eq!(sandbox.server().records(GREET).len(), 2 + members.len());
    assert_eq!(sandbox.server().sh("git notes --ref=okstra show main").text().lines().count(), 5);
}

#[test]
fn of_two_machines_that_did_one_stage_the_first_to_publish_wins_and_the_other_saves_its_work() {
    let sandbox = Sandbox::with_approved(&unchecked_parts(&["", "1"]));
    sandbox.script("all.executor", PARTS);
    sandbox.okstra(&["sync"]).ok();
    let [ann, bea] = ["ann", "bea"].map(|name| sandbox.member(name));
    for member in [&ann, &bea] {
        member.sync().ok();
        member.approve("greet", "--commands").ok();
    }
    bea.okstra("run").ok().says("verified");
    let lost = bea.tip("task/greet");
    ann.okstra("run --stage 1").ok();
    ann.sync().ok();

    bea.sync().ok().says("Another clone published").never_says("left as it is");
    assert_eq!(bea.tip(&format!("refs/okstra/saved/general/greet/outrun-{:.8}", lost)), lost);
    assert_eq!(bea.tip("task/greet-s1"), ann.tip("task/greet-s1"));
    bea.okstra("run").ok().says("verified");
    assert_eq!(bea.sh("git show task/greet:part1 task/greet:part2").text(), "ann\nbea");
    bea.sync().ok().never_says("Another clone");
    ann.sync().ok();
    assert_eq!(ann.state("greet"), "verified");
    assert_eq!(sandbox.server().sh("git for-each-ref refs/okstra/saved").text(), "");
}

#[test]
fn a_revocation_beats_an_approval_that_did_not_know_of_it_until_a_person_decides_again() {
    let sandbox = Sandbox::with_approved(PLAN);
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    ann.sync().ok();
    bea.sync().ok();
    ann.okstra("revoke greet").ok();
    bea.approve("greet", "--scope README.md").ok();
    bea.okstra("run").ok().says("verified");
    for member in [&bea, &ann, &bea] {
        member.sync().ok();
    }
    assert_eq!([ann.state("greet"), bea.state("greet")], ["needs-approval"; 2]);
    bea.sh("git push origin task/greet").fails().says("no verdict or waiver covers");
    bea.approve("greet", "").ok();
    bea.sh("git okstra run; git push origin task/greet").ok();
}

#[test]
fn nothing_is_uploaded_before_a_sync_and_a_sync_touches_no_other_ref() {
    let sandbox = Sandbox::with_verified(PLAN);
    let ann = sandbox.first_member();
    assert_eq!(
        sandbox.server().sh("git for-each-ref --format='%(refname)'").text(),
        "refs/heads/main"
    );
    ann.sh("git tag -am Local local; git config fetch.pruneTags true; git config push.followTags true
        git config remote.origin.mirror true; git update-ref refs/okstra/saved/general/greet/x HEAD")
        .ok();
    assert_eq!(ann.okstra("sync --fetch-only --json").json()["sent"], json!({}));
    ann.sync().ok();
    let there = sandbox.server().sh("git for-each-ref");
    there
        .says(GREET)
        .says("okstra/keep/")
        .never_says("saved")
        .never_says("tags/")
        .never_says("heads/task");
    ann.tip("local");
    ann.sync().ok().says("No new records");
    ann.sh("git init -q --bare ../other.git; git okstra sync ../other.git").ok().says("sent");
    ann.okstra("sync ./nowhere").exits(1).says("cannot reach ./nowhere");
    ann.okstra("sync nowhere").exits(2).says("nowhere is neither a remote nor a task");
    ann.okstra("sync auth/typo").exits(2).says("neither a remote nor a task");
    ann.okstra("sync nowhere greet").exits(2).says("there is no remote nowhere");
    ann.sh("OKSTRA_WORKER=x git okstra sync").exits(3);

    let bea = sandbox.member("bea");
    bea.sh("git okstra sync; git remote remove origin; git for-each-ref --format='delete %(refname)' refs/okstra/remotes |
        git update-ref --stdin; git gc -q --prune=now; git okstra fsck; cd $(git okstra path); sh test.sh")
        .ok();
}

#[test]
fn two_tasks_of_one_name_are_reported_with_a_way_out_that_loses_nothing() {
    let sandbox = Sandbox::with_task();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    ann.sync().ok();
    bea.sh("git okstra new greet 'Greet in Korean'; git okstra new other Other").ok();
    let mine = bea.tip(GREET);
    let stop = bea.sync();
    stop.exits(1).says("another task of this name").says("by Test").says("general/other: sent");
    assert_eq!(bea.tip(GREET), mine);

    let hint =
        |start| stop.stderr.lines().find_map(|line| Some(line.split_once(start)?.1)).unwrap();
    bea.sh(hint("go on with yours: ")).ok();
    bea.sh(hint("next: ")).ok().says("saved as");
    assert_eq!(bea.tip(GREET), ann.tip(GREET));
    assert_eq!(bea.tip(&format!("refs/okstra/saved/general/greet/records-{mine:.8}")), mine);
    bea.okstra("brief greet-2").says("Greet in Korean");
    bea.okstra("sync --take-theirs greet").exits(2);
}

#[test]
fn a_task_that_the_remote_refuses_holds_up_no_other() {
    let sandbox = Sandbox::with_task();
    write_script(sandbox.root.join("remote.git/hooks/pre-receive"), "! grep general/greet");
    sandbox.okstra(&["new", "other", "Other"]).ok();
    sandbox.okstra(&["sync"]).exits(1).says("general/greet is not synced").says("other: sent");
}

#[test]
fn a_shared_handoff_heeds_a_revocation_elsewhere_and_a_run_goes_on_without_the_remote() {
    let sandbox = Sandbox::with_verified_and_shared();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    bea.sh("git okstra sync; git okstra revoke greet; git okstra sync").ok();
    ann.okstra("handoff --no-pr").exits(3).says("no verdict or waiver covers");
    sandbox.server().sh("git rev-parse --verify task/greet").fails();

    ann.approve("greet", "").ok();
    ann.sh("mv ../remote.git ../away; git okstra run; mv ../away ../remote.git")
        .ok()
        .says("not shared");
    write_script(sandbox.root.join("remote.git/hooks/update"), "[ $1 != refs/heads/task/greet ]");
    let before = sandbox.server().tip(GREET);
    ann.okstra("handoff --no-pr").fails();
    assert_eq!(sandbox.server().tip(GREET), before);
    sandbox.guard_remote();
    ann.sh("rm ../remote.git/hooks/update; git okstra handoff --no-pr").ok();
    assert_eq!(sandbox.server().tip(GREET), ann.tip(GREET));
}

/// A repository that `git init` made with these flags. The remote has the finished stage of
/// `greet`, and a later commit on `main`.
fn with_published_stage(init: &str) -> Sandbox {
    Sandbox::prepared(&format!("published stage {init}"), || {
        let sandbox = Sandbox::empty();
        let ann = sandbox.first_member();
        ann.sh(&format!("git init -q {init}; git commit -q --allow-empty -m Start")).ok();
        sandbox.add_project();
        sandbox.providers(&["ann", "bob"]);
        ann.sh("git clone -q --bare . ../remote.git; git -C ../remote.git config uploadpack.allowFilter true
            git remote add origin ../remote.git")
        .ok();
        ann.start("greet", PLAN);
        ann.approve("greet", "").ok();
        ann.sh(&format!("git okstra run --stage 1; git push -q origin {GREET}; git okstra sync"))
            .ok();
        sandbox.commit(&ann.path, "later", "Later\n").ok();
        ann.sh("git push -q origin main").ok();
        sandbox
    })
}

#[test]
fn shallow_partial_and_sha256_clones_take_a_task_over() {
    for (init, clone) in
        [("", "--depth 1"), ("", "--filter=blob:none"), ("--object-format=sha256", "")]
    {
        let sandbox = with_published_stage(init);
        let ann = sandbox.first_member();
        ann.sh(&format!("git clone -q {clone} file://$PWD/../remote.git ../bea")).ok();
        let bea = sandbox.clone_named("bea");
        bea.sync().ok();
        bea.approve("greet", "--commands").ok();
        bea.sh("git okstra run; git okstra sync; git okstra fsck").ok();
        ann.sync().ok();
        assert_eq!(ann.state("greet"), "verified", "{init} {clone}");
    }
}

#[test]
fn two_clones_that_each_merged_the_stages_end_with_one_task_branch() {
    let sandbox = Sandbox::with_approved(&unchecked_parts(&["", ""]));
    sandbox.script("all.executor", PARTS);
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    ann.sh("git okstra run --stage 1,2; git okstra sync").ok();
    bea.sync().ok();
    bea.approve("greet", "--commands").ok();
    for member in [&ann, &bea] {
        member.okstra("run").ok();
    }
    assert_ne!(ann.tip("task/greet"), bea.tip("task/greet"));
    ann.sync().ok();
    bea.sync().ok().says("saved as");
    assert_eq!(bea.tip("task/greet"), ann.tip("task/greet"));
    assert_eq!(bea.state("greet"), "verified");
}

#[test]
fn run_approve_does_not_approve_a_plan_that_it_has_only_just_fetched() {
    let sandbox = Sandbox::project();
    sandbox.set_policy(json!({"share": true}));
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    ann.start("greet", &plan_of_parts(&[""]));
    ann.sync().ok();
    bea.sync().ok();
    bea.plan("greet", &plan_of_parts(&["", ""]));
    bea.sync().ok();
    ann.okstra("run greet --approve").exits(3).says("has just changed the plan");
    assert_eq!((ann.state("greet").as_str(), sandbox.calls().len()), ("needs-approval", 0));
}

#[test]
fn stages_that_a_teammate_handed_off_without_records_are_checked_and_not_paid_for_again() {
    let verified_by_ann = || {
        let sandbox = Sandbox::with_approved(&plan_of_parts(&["", "1"]));
        sandbox.script("ann.executor", PARTS);
        let (ann, bob) = (sandbox.first_member(), sandbox.member("bob"));
        ann.sync().ok();
        bob.sync().ok();
        bob.approve("greet", "--commands").ok();
        ann.okstra("run greet").ok();
        sandbox
    };
    for flag in ["", "--squash"] {
        let sandbox = Sandbox::prepared("verified by one of two clones", verified_by_ann);
        let (ann, bob) = (sandbox.first_member(), sandbox.clone_named("bob"));
        ann.okstra(&format!("handoff greet --no-pr {flag}")).ok();
        let mut ran = bob.sh("git fetch -q; git okstra run greet");
        ran.says("has the work of stage 1 already");
        // A squash holds each stage's files, and so each stage's scope must be widened.
        for _ in 0..4 {
            let hint = ran.stderr.lines().find_map(|line| line.strip_prefix("next: "));
            let Some(hint) = hint.filter(|hint| !hint.contains("handoff")) else { break };
            ran = bob.sh(hint);
        }
        assert_eq!((bob.state("greet").as_str(), sandbox.calls_to("executor")), ("verified", 2));
        assert_eq!(bob.tip("task/greet"), sandbox.server().tip("task/greet"));
    }
}
