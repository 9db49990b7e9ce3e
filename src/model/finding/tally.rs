//! The count of the votes on a finding, and the class that follows from it.
//!
//! Calls to one provider make the same mistakes. So a side wins only if it has more voices, from at
//! least two seats, and from two sources: two providers, or a provider and an experiment.

use itertools::Itertools;

use super::{Analysis, Class, Finding, Stance};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    /// The finders are among them, unless they have withdrawn the claim.
    support: Side,
    against: Side,
    /// Whether every analyser has found it or voted on it.
    is_complete: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Side {
    /// One for each seat, and one if an experiment came out this way.
    voices: usize,
    is_independent: bool,
}

impl Analysis {
    pub fn classify(&mut self) {
        let classes = self.findings.iter().map(|found| self.tally(found).class()).collect_vec();
        self.findings.iter_mut().zip(classes).for_each(|(found, class)| found.class = class);
    }

    pub fn tally(&self, finding: &Finding) -> Tally {
        let votes = finding.standing_votes();
        let voted = |stances: &[Stance]| {
            let votes = votes.iter().filter(|vote| stances.contains(&vote.counts_as()));
            votes.map(|vote| vote.seat.as_str()).collect_vec()
        };
        let mut support = voted(&[Stance::Agree, Stance::Supplement]);
        let mut against = voted(&[Stance::Disagree]);
        let (withdrawn, standing) = finding.authors.split_at(usize::from(finding.is_withdrawn()));
        support.extend(standing.iter().map(String::as_str));
        against.extend(withdrawn.iter().map(String::as_str));
        let side = |seats: &[&str], holds: bool| {
            let is_shown = finding.experiments().any(|it| it.holds == holds);
            let is_independent = self.are_independent(seats) || (is_shown && seats.len() > 1);
            Side { voices: seats.len() + usize::from(is_shown), is_independent }
        };
        let has_spoken =
            |seat: &String| [&support, &against].iter().any(|it| it.contains(&&**seat));
        Tally {
            support: side(&support, true),
            against: side(&against, false),
            is_complete: self.analysers.iter().all(has_spoken),
        }
    }

    /// Whether these are two seats or more, and of two providers if the roster has two.
    pub fn are_independent(&self, seats: &[&str]) -> bool {
        let provider =
            |seat: &str| self.providers.get(seat).map_or(seat, String::as_str).to_owned();
        let is_alone = self.analysers.iter().map(|seat| provider(seat)).all_equal();
        !seats.iter().all_equal() && (is_alone || !seats.iter().map(|it| provider(it)).all_equal())
    }
}

impl Tally {
    /// Whether someone opposes it, and it is not the finder alone against all the others.
    pub fn is_split(self) -> bool {
        self.against.voices > 0 && (self.support.voices > 1 || self.class() != Class::Refuted)
    }

    pub fn class(self) -> Class {
        let Self { support, against, is_complete } = self;
        let wins = |side: Side, other: Side| side.is_independent && side.voices > other.voices;
        match against.voices {
            0 if support.voices < 2 => Class::WorkerUnique,
            0 if is_complete => Class::FullConsensus,
            0 => Class::PartialConsensus,
            _ if wins(support, against) => Class::PartialConsensus,
            _ if wins(against, support) => Class::Refuted,
            _ => Class::Contested,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::citation::{Citation, CitationStatus};
    use super::super::{Experiment, Vote};
    use super::Class::*;
    use super::Stance::*;
    use super::*;

    /// A seat's provider is the first letter of its name.
    const SEATS: [&str; 6] = ["a", "b", "c", "a2", "b2", "c2"];

    fn vote(seat: &str, round: usize, stance: Stance) -> Vote {
        let status = CitationStatus::Verified;
        let evidence = vec![Citation { path: "a".into(), line: 1, quote: "q".into(), status }];
        Vote { seat: seat.into(), round, stance, reason: String::new(), evidence, experiment: None }
    }

    fn tried(vote: Vote, holds: bool) -> Vote {
        Vote { experiment: Some(Experiment { script: "s".into(), holds, output: None }), ..vote }
    }

    /// On a finding by `a`, whose own vote is its reply.
    fn tally(analysers: &[&str], votes: Vec<Vote>) -> Tally {
        let analysis = Analysis {
            analysers: analysers.iter().map(ToString::to_string).collect(),
            providers: SEATS
                .into_iter()
                .chain(["a3"])
                .map(|it| (it.into(), it[..1].into()))
                .collect(),
            ..Analysis::default()
        };
        let (mut own, votes): (Vec<_>, _) = votes.into_iter().partition(|vote| vote.seat == "a");
        let finding = Finding::new("a", 1, "claim".into(), Vec::new());
        analysis.tally(&Finding { votes, reply: own.pop(), ..finding })
    }

    #[test]
    fn votes_give_the_five_classes() {
        let (one, two, three) = (&["a", "a2"][..], &SEATS[..2], &SEATS[..3]);
        for (analysers, stances, class, split) in [
            (two, &[][..], WorkerUnique, false),
            (two, &[("b", VerificationError)], WorkerUnique, false),
            (three, &[("b", Agree), ("c", Supplement)], FullConsensus, false),
            (three, &[("b", Agree), ("c", VerificationError)], PartialConsensus, false),
            (three, &[("b", Agree), ("c", Disagree)], PartialConsensus, true),
            (three, &[("b", Disagree), ("c", Disagree)], Refuted, false),
            (three, &[("b", Disagree), ("c", VerificationError)], Contested, true),
            (two, &[("b", Disagree)], Contested, true),
            (two, &[("b", Disagree), ("a", Disagree)], Refuted, false),
            (two, &[("b", Disagree), ("a2", Disagree), ("b2", Disagree)], Refuted, false),
            (two, &[("b", Disagree), ("a2", Agree), ("b2", Agree)], PartialConsensus, true),
            (two, &[("b", Disagree), ("a2", Agree), ("b2", Disagree)], Contested, true),
            (two, &[("b", Disagree), ("b2", Disagree)], Contested, true),
            (two, &[("b", Disagree), ("a2", Agree)], Contested, true),
            (
                two,
                &[("b", Disagree), ("a", Disagree), ("a2", Agree), ("b2", Agree)],
                Contested,
                true,
            ),
            (one, &[("a2", Disagree)], Contested, true),
            (one, &[("a2", Disagree), ("a3", Disagree)], Refuted, false),
            (one, &[("a2", Disagree), ("a3", Agree)], PartialConsensus, true),
        ] {
            let votes = stances.iter().map(|&(seat, stance)| vote(seat, 1, stance)).collect();
            let tally = tally(analysers, votes);
            assert_eq!((tally.class(), tally.is_split()), (class, split), "{stances:?}");
        }
    }

    #[test]
    fn disagreement_without_evidence_counts_for_nothing() {
        let bare = Vote { evidence: Vec::new(), ..vote("b", 1, Disagree) };
        assert_eq!(tally(&SEATS[..2], vec![bare]).class(), WorkerUnique);
    }

    #[test]
    fn an_experiment_breaks_a_tie_between_providers_but_is_not_enough_for_one_seat() {
        let objection = |holds| tried(vote("b", 1, Disagree), holds);
        let class = |votes| tally(&SEATS[..2], votes).class();
        assert_eq!(class(vec![objection(true)]), FullConsensus);
        assert_eq!(class(vec![objection(false)]), Contested);
        let tie = vec![objection(false), vote("a2", 2, Agree), vote("b2", 2, Disagree)];
        assert_eq!(class(tie.clone()), Refuted);
        assert_eq!(class([tie, vec![tried(vote("a", 2, Agree), true)]].concat()), Contested);
    }

    fn any_votes(seats: &'static [&'static str]) -> impl Strategy<Value = Vec<Vote>> {
        let stance = prop::sample::select(vec![Agree, Disagree, Supplement, VerificationError]);
        let one = (prop::sample::select(seats), 1..4_usize, stance);
        prop::collection::vec(one.prop_map(|(seat, round, it)| vote(seat, round, it)), 0..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_order_of_votes_is_irrelevant(
            (votes, shuffled) in any_votes(&SEATS[1..]).prop_flat_map(|v| (Just(v.clone()), Just(v).prop_shuffle()))
        ) {
            prop_assert_eq!(tally(&SEATS[..3], votes), tally(&SEATS[..3], shuffled));
        }

        #[test]
        fn no_votes_of_one_provider_refute_a_claim(votes in any_votes(&["b", "b2"])) {
            prop_assert_ne!(tally(&SEATS[..2], votes).class(), Refuted);
        }
    }
}
