//! Records that are damaged, misplaced or too new, `fsck`, and secrets.

use serde_json::json;

use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;
use crate::support::team::{GREET, Member, record_path};

const OTHER: &str = "refs/okstra/tasks/general/other";

type Damage = (&'static str, fn(&Member));

const DAMAGES: [Damage; 9] = [
    ("claims main as its own branch", |member| {
        let opening = json!({"stage": 1, "branch": "main", "dependsOn": [], "start": null});
        member.write_event(json!({"stage-opened": opening}));
    }),
    ("expected", |member| drop(member.write_record(GREET, "not json"))),
    ("does not match its digest", |member| {
        member.write_file(GREET, &record_path(&"a".repeat(64)), "{}");
    }),
    ("belongs to the task general/other", |member| {
        for (_, record) in member.records(OTHER) {
            member.write_record(GREET, &record.to_string());
        }
    }),
    ("is missing", |member| {
        let mut set = member.event(GREET, "brief-set");
        set["brief-set"]["source"] = json!("b".repeat(64));
        member.write_event(set);
    }),
    ("is no part of the format", |member| member.write_file(GREET, "hooks/x", "x")),
    ("larger than its limit", |member| {
        member.write_file(GREET, "signatures/a/a", &"x".repeat(20_000));
    }),
    ("is not a branch name", |member| {
        let opening = json!({"stage": 1, "branch": "--exec=x", "dependsOn": [], "start": null});
        member.write_event(json!({"stage-opened": opening}));
    }),
    ("newer than this version's format", |member| {
        member.write_record(GREET, "in some later form");
        member.write_file(GREET, "format", "999\n");
    }),
];

#[test]
fn a_bad_record_is_refused_by_the_server_and_by_sync_and_harms_no_other_task() {
    let sandbox = Sandbox::project();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    ann.unverified_greet();
    ann.sh("git okstra new other Other; git okstra sync").ok();
    bea.sync().ok();
    let sound = ann.tip(GREET);
    for (round, (reason, damage)) in DAMAGES.iter().enumerate() {
        bea.sh(&format!("git update-ref {GREET} {sound}; git push -qf origin {GREET}")).ok();
        damage(&bea);
        sandbox.guard_remote();
        bea.sh(&format!("git push origin {GREET}")).fails().says(reason);
        bea.sh(&format!("rm ../remote.git/hooks/pre-receive; git push origin {GREET}")).ok();
        bea.okstra(&format!("new new{round} New")).ok();
        bea.sync().says(&format!("new{round}: sent"));

        ann.sync().exits(1).says(reason).says(&format!("new{round}: received"));
        assert_eq!(ann.tip(GREET), sound);
        ann.sh("git push origin task/greet").fails().says("no verdict or waiver covers");
    }
    ann.okstra("fsck --repair").exits(1).says("install a newer version");
    assert_eq!(ann.tip(GREET), sound);
}

#[test]
fn the_server_lets_no_record_be_dropped_and_sync_puts_back_what_was() {
    let sandbox = Sandbox::with_approved(PLAN);
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    sandbox.guard_remote();
    ann.sh("git okstra revoke; git okstra sync").ok();
    bea.sync().ok();
    let records = bea.records(GREET);
    let revoked = records.iter().find(|(_, record)| record["event"].get("revoked").is_some());
    bea.drop_file(GREET, &record_path(&revoked.unwrap().0));
    let keep = bea.sh("git for-each-ref --format='%(refname)' refs/okstra/keep").text();
    let before = sandbox.server().sh("git for-each-ref").text();
    for (refspec, reason) in [
        (GREET.to_owned(), "would drop"),
        (format!("+{GREET}~2:{GREET}"), "would drop"),
        (format!(":{GREET}"), "never removed"),
        (format!(":{keep}"), "must keep its commit"),
        (format!("{GREET}:refs/okstra/tasks/team"), "not the name of a task"),
    ] {
        bea.sh(&format!("git push origin {refspec}")).fails().says(reason);
    }
    assert_eq!(sandbox.server().sh("git for-each-ref").text(), before);

    bea.sh(&format!("rm ../remote.git/hooks/pre-receive; git push origin {GREET}")).ok();
    ann.sync().ok().says("sent 1 record");
    assert_eq!(ann.state("greet"), "needs-approval");
}

#[test]
fn an_approval_that_borrows_the_digest_of_read_commands_runs_nothing() {
    let sandbox = Sandbox::with_approved(PLAN);
    let ann = sandbox.first_member();
    let mut approval = ann.event(GREET, "approved");
    approval["approved"]["terms"]["commands"]["setup"] = json!(["touch ~/ran"]);
    ann.write_event(approval);
    ann.okstra("run").exits(3);
    assert!(!sandbox.root.join("home/ran").exists());
    ann.approve("greet", "--commands").exits(3).says("no standing approval");
    ann.approve("greet", "").ok();
    ann.okstra("run").ok();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can tell that a lock is stale")]
fn fsck_rebuilds_notes_keep_refs_and_links_and_clears_a_crashs_lock() {
    let sandbox = Sandbox::with_verified(PLAN);
    let ann = sandbox.first_member();
    assert_eq!(
        ann.okstra("fsck --json").json(),
        json!({"tasks": 1, "problems": [], "notices": []})
    );
    let derived = "git for-each-ref refs/okstra/keep; git log --notes=okstra task/greet";
    let before = ann.sh(derived).text();
    ann.sh(&format!(
        "git for-each-ref --format='delete %(refname)' refs/okstra/keep refs/notes | git update-ref --stdin
        touch -t 202001010000 .git/{GREET}.lock; cd ..; mv repo moved"
    ))
    .ok();
    let moved = sandbox.clone_named("moved");
    let found = moved.okstra("fsck");
    found.exits(1).says("no ref keeps").says("lack their notes");
    found.says("lost its link").says("next: git okstra fsck --repair");
    moved.sh("git okstra fsck --repair; git okstra fsck").ok();
    assert_eq!(moved.sh(derived).text(), before);
}

#[test]
fn fsck_keeps_every_sound_record_of_a_damaged_task_here_and_on_the_remote() {
    let sandbox = Sandbox::with_approved(PLAN);
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    ann.sync().ok();
    bea.sync().ok();
    let sound = bea.records(GREET);
    bea.drop_file(GREET, &record_path(&sound[0].0));
    bea.write_record(GREET, "not json");
    bea.sh(&format!("git push origin {GREET}")).ok();
    assert_eq!(bea.state("greet"), "unreadable");
    bea.okstra("fsck --repair").ok().says("repaired: general/greet is unreadable");
    assert_eq!(bea.records(GREET), sound);

    sandbox.guard_remote();
    ann.sync().exits(1).says("next: git okstra fsck");
    ann.okstra("fsck --repair").ok().says("next: git okstra sync origin");
    ann.sync().ok();
    assert_eq!(sandbox.server().records(GREET), sound);
    bea.sync().ok();
}

#[test]
fn a_secret_that_a_hook_a_worker_or_a_url_holds_enters_no_record() {
    let secret = ["ghp", "_", "Zx81Kq0Lm5Vb7Nc2Rt9Yw4Hd6Fj3Gs1Pa8Ue"].concat();
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let ann = sandbox.first_member();
    sandbox.program("leak", &format!("echo token {secret}; echo token {secret} >&2; exit 1"));
    sandbox.script("all.executor", "leak");
    ann.okstra("run").fails();
    sandbox.script(
        "all.executor",
        &format!("fix; touch {secret}; echo '{{\"summary\":\"{secret}\"}}'"),
    );
    ann.sh("echo leak >>.git/hooks/pre-commit; git okstra run --fix-cycle 0").fails();
    ann.sh("sed -i.old '$d' .git/hooks/pre-commit; git okstra run --fresh").ok();
    ann.okstra(&format!("waive --commit main --reason {secret}")).exits(2).says("--allow-secret");
    ann.sh(&format!("git init -q --bare ../{secret}; git okstra sync ../{secret}"))
        .ok()
        .never_says(&secret);

    let stored = ann
        .sh("for ref in $(git for-each-ref --format='%(refname)' refs/okstra/tasks refs/notes)
        do git log -p $ref; done; git for-each-ref");
    stored.ok().says("run-finished").never_says(&secret);
}
