//! Seeded random stories of two people, their tasks and sloppy executors, judged by an oracle.
//!
//! `OKSTRA_TEST_SEEDS` names one seed (`7`) or a range (`1-500`); the default is the range `1-1`.
//! A seed that is named alone prints its story, and leaves its folder behind if it fails.

mod hints;
mod moves;
mod oracle;
mod world;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;

use fastrand::Rng;

use self::hints::Follower;
use self::oracle::Oracle;
use self::world::{CLONES, Fault, World};

const MOVES: usize = 20;
/// A person who has taken this many hints for one task is going in a circle.
const PATIENCE: usize = 25;

#[test]
fn whatever_people_and_executors_do_verdicts_are_true_and_nothing_is_lost() {
    let chosen = std::env::var("OKSTRA_TEST_SEEDS").unwrap_or("1-1".to_owned());
    let (first, last) = chosen.split_once('-').unwrap_or((&chosen, &chosen));
    let number = |it: &str| it.parse::<u64>().expect("OKSTRA_TEST_SEEDS is like 7 or 1-500");
    let seeds = number(first)..=number(last);
    assert!(!seeds.is_empty(), "OKSTRA_TEST_SEEDS names no seed");
    let is_only_one = !chosen.contains('-');
    let (seeds, faults) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for fault in std::iter::from_fn(next).filter_map(|it| try_seed(it, is_only_one)) {
                    faults.lock().unwrap().push(fault);
                }
            });
        }
    });
    let faults = faults.into_inner().unwrap();
    assert!(
        faults.is_empty(),
        "{} of the seeds {chosen} failed:\n{}",
        faults.len(),
        faults.join("\n")
    );
}

/// Prints the story of a seed that fails or is the only one, and returns its fault in a line.
fn try_seed(seed: u64, is_only_one: bool) -> Option<String> {
    let mut rng = Rng::with_seed(seed);
    let mut world = World::new(rng.bool());
    let outcome = catch_unwind(AssertUnwindSafe(|| play(&mut world, &mut rng)));
    let fault = outcome.unwrap_or(Err("the driver itself failed".to_owned())).err();
    if fault.is_some() || is_only_one {
        let (story, end) = (world.story.take(), fault.as_deref().unwrap_or("all held"));
        let mut report = format!("==== seed {seed}\n{story}==== seed {seed}: {end}\n");
        if fault.is_some() && is_only_one {
            report += &format!("Its files are in {}\n", world.sandbox.root.display());
            std::mem::forget(world);
        }
        // Past the test runner's capture, so that a long run shows each fault at once.
        std::io::stderr().write_all(report.as_bytes()).unwrap();
    }
    Some(format!("OKSTRA_TEST_SEEDS={seed}: {}", fault?.lines().next().unwrap_or_default()))
}

fn play(world: &mut World, rng: &mut Rng) -> Result<(), Fault> {
    let mut oracle = Oracle::default();
    oracle.judge_remote(world)?;
    for number in 1..=MOVES {
        let (clone, task) = moves::make_move(world, &mut oracle, rng, number)?;
        oracle.judge_claim(world, &clone, &world.status(&clone, &task))?;
        oracle.judge_remote(world)?;
    }
    world.set_manner("careful");
    for task in &world.tasks {
        let mut clones = CLONES.map(|name| world.folder(name));
        rng.shuffle(&mut clones);
        let clone = clones.iter().find(|clone| !world.status(clone, task).is_null());
        finish(world, &mut oracle, clone.ok_or(format!("a task is lost: {task}"))?, task)?;
    }
    world.tell("-- clean up");
    for (clone, task) in itertools::iproduct!(CLONES, &world.tasks) {
        let flag = if rng.bool() { " --force" } else { "" };
        world.act(&world.folder(clone), &format!("git okstra clean {task}{flag}"))?;
    }
    oracle.find_planted(world)
}

/// Follows the hints to a hand-off.
fn finish(world: &World, oracle: &mut Oracle, clone: &Path, task: &str) -> Result<(), Fault> {
    world.tell(&format!("-- follow the hints for {task}"));
    let mut follower = Follower::new(world, clone, task);
    for _ in 0..PATIENCE {
        let goes_on = follower.step()?;
        oracle.judge_claim(world, clone, &world.status(clone, task))?;
        oracle.judge_remote(world)?;
        if !goes_on {
            return Ok(());
        }
    }
    Err(format!("hints go in a circle: {task}"))
}
