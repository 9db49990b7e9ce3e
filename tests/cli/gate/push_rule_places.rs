//! The push gate in incomplete clones, in CI, on a server, at size and over random histories.

use std::fmt::Write as _;
use std::io::Read;
use std::time::{Duration, Instant};

use git_okstra::internals::{
    Cover, Explain, Ground, Known, Lookup, Repo, TaskBranch, judge, require_open, spell,
};

use crate::gate::push_rule::verified;
use crate::support::push_world::{Records, World, sealed};
use crate::support::sandbox::{write, write_script};

impl World {
    fn move_to_clone(&mut self, options: &str) {
        self.sh(&format!(
            "git -C ../remote.git config uploadpack.allowFilter true; git clone -q {options} file://$PWD/../remote.git ../second"
        ));
        self.clone = self.sandbox.root.join("second");
    }
}

#[test]
fn a_shallow_clone_is_refused_only_where_the_cut_matters() {
    sealed(|| {
        let mut world = verified(World::new());
        world.sh("git push -q origin fix/a; git checkout -q main; edit shared 18; git push -q");
        world.move_to_clone("--depth 1 --no-single-branch");
        world.sh("edit mine 1");
        world.passes("origin main main:other");
        assert_eq!(
            spell(&world.refuses("-f origin origin/fix/a:main", Ground::ShallowHistory).next),
            "git fetch --unshallow"
        );
        let error = world.repo().pushes().of_range(Some("origin/main..origin/fix/a")).unwrap_err();
        assert!(spell(&error.hints()[0]).ends_with("git fetch --unshallow"));
        world.sh("git fetch -q --unshallow");
        world.passes("-f origin origin/fix/a:main");
    });
}

#[test]
fn a_partial_clone_reads_the_policy_and_names_what_it_lacks() {
    sealed(|| {
        let world = World::new();
        world.protect(r#""main""#);
        let mut world = verified(world);
        world.sh(
            "git push -q origin fix/a; git checkout -q main; edit shared 18; git push -q
            git merge -q --squash fix/a; git commit -q --no-edit; git push -q origin main:squashed",
        );
        world.move_to_clone("--filter=blob:none --no-checkout");
        world.sh("git branch mine $(git commit-tree -p main -m Mine main^{tree})");
        world.passes("origin mine");
        world.refuses("origin mine:main", Ground::Protected);
        let refusal = world.judge(&world.push("origin origin/squashed:main")).remove(0);
        assert!(matches!(refusal.cause, Ground::MissingObjects(_)), "{refusal:?}");
        world.sh(&spell(&refusal.next));
        world.passes("origin origin/squashed:main");
    });
}

#[test]
fn a_range_is_judged_before_and_after_it_is_pushed() {
    sealed(|| {
        let mut world = World::new();
        world.protect(r#""main""#);
        let base = world.id("main");
        world.task("a", "main", "edit own 1 a; git checkout -q --detach; edit mine 1");
        let causes = |world: &World, range: Option<&str>| {
            let refusals = world.judge(&world.repo().pushes().of_range(range).unwrap());
            refusals.into_iter().map(|refusal| refusal.cause).collect::<Vec<_>>()
        };
        let by_id = format!("{base}..HEAD");
        for range in [None, Some("origin/main.."), Some("main...HEAD"), Some("main"), Some(&by_id)]
        {
            assert_eq!(causes(&world, range), [Ground::Unverified, Ground::Protected], "{range:?}");
        }
        world.sh("git push -q origin main:side HEAD:main");
        assert_eq!(causes(&world, Some("origin/side..HEAD")), [Ground::Unverified]);
        world.verify("a");
        assert_eq!(causes(&world, Some("origin/side..HEAD")), []);
        assert!(world.repo().pushes().of_range(Some("nowhere..HEAD")).is_err());
    });
}

/// The server's hook runs this test with `COVER` set, to reach the library inside the quarantine.
#[test]
fn a_server_judges_what_is_still_in_quarantine() {
    if let Ok(cover) = std::env::var("COVER") {
        let (base, head) = cover.split_once(' ').unwrap();
        let covers = vec![Cover { base: base.parse().unwrap(), head: head.parse().unwrap() }];
        let mut records = Records::default();
        records
            .tasks
            .insert("a".parse().unwrap(), Lookup::Known(Known { covers, ..Known::default() }));
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input).unwrap();
        let repo = Repo::discover().unwrap();
        return require_open(
            &judge(&repo.pushes().incoming(&input).unwrap(), &repo, &records).unwrap(),
        )
        .unwrap();
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let world = World::new();
    world.sh(
        "git checkout -qb a; edit shared 1 a; git checkout -q main; edit shared 18; git push -q",
    );
    let (cover, program) =
        (world.sh("echo $(git rev-parse a~1 a)"), std::env::current_exe().unwrap());
    let hook = format!("COVER='{cover}' exec '{}' --exact {test}", program.display());
    write_script(world.sandbox.root.join("remote.git/hooks/pre-receive"), &hook);

    world.sh("git cherry-pick a; edit own 1 a");
    let objects = world.sh("git -C ../remote.git count-objects");
    let push = |refspec| {
        world.sandbox.sh(
            &world.clone,
            &format!("git push --no-verify origin {refspec} a:refs/okstra/keep/a"),
        )
    };
    push("main").fails().says("covers 1 commit of task general/a");
    assert_eq!(world.sh("git -C ../remote.git count-objects"), objects);
    push("main~1:main").ok();
    world.sh("git -C ../remote.git fsck --strict");
}

#[test]
fn a_thousand_commits_among_ten_thousand_tasks_load_one_task() {
    sealed(|| {
        let mut world = World::new();
        world.task("a", "main", "true");
        let base = world.id("main");
        for number in 0..10_000 {
            let (task, branch) = (format!("t{number}").parse().unwrap(), format!("fix/t{number}"));
            world.records.branches.push(TaskBranch { task, branch, base: base.clone() });
        }
        let mut stream = format!("reset refs/heads/fix/a\nfrom {base}\n");
        for number in 0..1000 {
            let commit = "commit refs/heads/fix/a\ncommitter T <t@example.com> 1 +0000\ndata 1\nx";
            writeln!(stream, "{commit}\nM 644 inline own\ndata <<.\n{number}\n.").unwrap();
        }
        write(world.sandbox.root.join("home/stream"), stream);
        world.sh("git checkout -q main; git fast-import --quiet <~/stream");
        world.verify("a");
        let started = Instant::now();
        world.passes("origin fix/a");
        assert_eq!(
            world.refuses("origin fix/a~1:refs/heads/x", Ground::Unverified).commits.len(),
            999
        );
        assert!(started.elapsed() < Duration::from_secs(10));
        assert_eq!(world.records.loads.borrow().len(), 2);
    });
}

/// Builds a random history in which each commit adds a file named for what it is, so that a
/// tree itself tells whether it holds a task's unverified work.
fn random_history(random: &mut fastrand::Rng, world: &mut World) -> Vec<String> {
    let mut branches = vec!["main".to_owned()];
    let mut script = String::new();
    for id in ["a", "b"] {
        world.task(id, "main", &format!("edit {id}-1 1 {id}; edit {id}-2 1 {id}"));
        world.verify(id);
        writeln!(script, "git checkout -q fix/{id}; git branch {id}; edit unverified-{id} 1 {id}")
            .unwrap();
        branches.extend([id.to_owned(), format!("fix/{id}")]);
    }
    for step in 0..14 {
        let mut pick = || {
            if random.bool() {
                "main".to_owned()
            } else {
                random.choice(&branches).unwrap().clone()
            }
        };
        let (here, other) = (pick(), pick());
        let action = match random.u8(..7) {
            0 | 1 => format!("edit plain-{step} 1"),
            2 => format!("git merge -q --no-edit {other}"),
            3 => format!("git merge -q --squash {other} && git commit -q --no-edit"),
            4 => format!("git rebase -q {other}"),
            5 => format!("git cherry-pick {other}"),
            _ => "git reset -q --hard HEAD~1".into(),
        };
        writeln!(
            script,
            "git checkout -q -b step{step} {here}; {{ {action}; }} || git reset -q --hard"
        )
        .unwrap();
        branches.push(format!("step{step}"));
    }
    world.sh(&script);
    branches.split_off(1)
}

#[test]
fn no_random_history_passes_unverified_content_or_refuses_ordinary_work() {
    sealed(|| {
        let (mut refused, mut ordinary, mut covered) = (0, 0, 0);
        for seed in 0..6 {
            let mut world = World::new();
            let branches = random_history(&mut fastrand::Rng::with_seed(seed), &mut world);
            let refspecs: Vec<_> =
                branches.iter().map(|name| format!("{name}:refs/heads/to/{name}")).collect();
            let refusals = world.judge(&world.push(&format!("origin {}", refspecs.join(" "))));
            for branch in branches {
                let passes = !refusals
                    .iter()
                    .any(|refusal| refusal.reference == format!("refs/heads/to/{branch}"));
                let seen = world.sh(&format!("git ls-tree --name-only {branch}; git log --format=%B {branch} | grep -o Okstra-Task || true"));
                let has = |line: &str| seen.lines().any(|seen| seen.starts_with(line));
                if has("unverified") || has("a-1") != has("a-2") || has("b-1") != has("b-2") {
                    assert!(!passes, "seed {seed}: {branch} passes with {seen}");
                    refused += 1;
                } else if !has("Okstra-Task") {
                    assert!(passes, "seed {seed}: {branch}: {refusals:?}");
                    ordinary += 1;
                } else {
                    covered += usize::from(passes);
                }
            }
        }
        assert!(refused > 10 && ordinary > 10 && covered > 10, "{refused} {ordinary} {covered}");
    });
}
