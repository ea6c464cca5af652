//! Random graphs, and the step rules written out as simply as they can be.

use std::collections::BTreeSet;

use fastrand::Rng;

pub const START: usize = 100;
pub const END: usize = 101;
const EXIT: usize = 102;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Deferred,
    Argument,
    FanOut,
}

/// Once all of `from` have run, go to every target of one arm.
struct Rule {
    from: Vec<usize>,
    arms: Vec<Vec<usize>>,
}

pub struct Sketch {
    kinds: Vec<Kind>,
    rules: Vec<Rule>,
    typed_exit: bool,
}

#[derive(Default)]
pub struct Truth {
    pub together: BTreeSet<(usize, usize)>,
    pub stalls: bool,
    pub wrong_exits: bool,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    running: Vec<usize>,
    deferred: BTreeSet<usize>,
    arrived: BTreeSet<(usize, usize)>,
    ended: bool,
    exits: usize,
}

impl Sketch {
    /// A `tidy` graph mostly leads forwards, and so is likely to get past the structural checks.
    pub fn random(rng: &mut Rng, tidy: bool) -> Self {
        let len = rng.usize(2..8);
        let kind = |roll| {
            [Kind::Deferred, Kind::Argument, Kind::FanOut]
                .get(roll)
                .copied()
        };
        let kinds = (0..len)
            .map(|_| kind(rng.usize(..12)).unwrap_or(Kind::Plain))
            .collect();
        let typed_exit = rng.u8(..4) == 0;
        let mut sketch = Self {
            kinds,
            rules: Vec::new(),
            typed_exit,
        };

        let mut joined = BTreeSet::new();
        for _ in 0..rng.usize(..3) {
            let members = BTreeSet::from_iter((0..rng.usize(2..4)).map(|_| rng.usize(..len)));
            if members.len() > 1
                && sketch
                    .rules
                    .iter()
                    .all(|rule| !rule.from.iter().eq(&members))
            {
                joined.extend(members.iter().copied());
                sketch.add_rule(rng, members.into_iter().collect(), tidy);
            }
        }
        for node in 0..len {
            if if joined.contains(&node) {
                rng.u8(..4) == 0
            } else {
                tidy || rng.u8(..8) > 0
            } {
                sketch.add_rule(rng, vec![node], tidy);
            }
        }
        sketch.add_rule(rng, vec![START], tidy);
        for node in (0..len).filter(|_| tidy) {
            if !sketch.reach(START).contains(&node) {
                let arms = &mut sketch.rules.last_mut().unwrap().arms;
                let arm = rng.usize(..arms.len());
                arms[arm].push(node);
            }
        }
        sketch
    }

    fn add_rule(&mut self, rng: &mut Rng, from: Vec<usize>, tidy: bool) {
        let (len, arms) = (self.len(), rng.usize(1..4));
        let after = from
            .iter()
            .filter(|&&n| n != START)
            .max()
            .map_or(0, |last| last + 1);
        let target = |rng: &mut Rng, arm| {
            let goes_back = !tidy || (arm > 0 && rng.u8(..4) == 0);
            let ends = if self.typed_exit && rng.u8(..8) > 0 {
                EXIT
            } else {
                END
            };
            Some(rng.usize(if goes_back { 0 } else { after }..=len))
                .filter(|&n| n < len)
                .unwrap_or(ends)
        };
        let mut arm = |arm| BTreeSet::from_iter((0..rng.usize(1..3)).map(|_| target(rng, arm)));
        let arms = (0..arms).map(|index| Vec::from_iter(arm(index))).collect();
        self.rules.push(Rule { from, arms });
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn source(&self) -> String {
        let name = |node: usize| {
            if node == START {
                "START".to_owned()
            } else {
                format!("n{node}")
            }
        };
        let target = |&node: &usize| match self.kinds.get(node) {
            Some(Kind::Argument) => format!("n{node}(1)"),
            Some(Kind::FanOut) => format!("for i in state.list => n{node}(i)"),
            Some(_) => name(node),
            None => if node == EXIT { "END(1)" } else { "END" }.to_owned(),
        };
        let fork =
            |arm: &Vec<usize>| format!("[{}]", Vec::from_iter(arm.iter().map(target)).join(", "));
        let rule = |rule: &Rule| {
            let from = match rule.from[..] {
                [only] => name(only),
                _ => format!(
                    "[{}]",
                    Vec::from_iter(rule.from.iter().map(|&n| name(n))).join(", ")
                ),
            };
            let arms = rule
                .arms
                .iter()
                .enumerate()
                .map(|(n, arm)| format!("{n} => {},", fork(arm)));
            match &rule.arms[..] {
                [only] => format!("{from} -> {};\n", fork(only)),
                _ => format!(
                    "{from} -> match state.n {{ {} }};\n",
                    String::from_iter(arms)
                ),
            }
        };
        let defer = |kind| {
            if kind == Kind::Deferred {
                "#[defer] "
            } else {
                ""
            }
        };
        let nodes = self
            .kinds
            .iter()
            .enumerate()
            .map(|(n, &kind)| format!("{}n{n}, ", defer(kind)));
        format!(
            "#[allow(uneven_merge)] G<S> {} {{ nodes {{ {} }}\n{} }}",
            if self.typed_exit { "-> X" } else { "" },
            String::from_iter(nodes),
            String::from_iter(self.rules.iter().map(rule)),
        )
    }

    /// `from`, and all that some edges lead to from it. An exit counts as `END`.
    pub fn reach(&self, from: usize) -> BTreeSet<usize> {
        let mut reached = BTreeSet::from([from]);
        for _ in 0..=self.len() {
            for rule in &self.rules {
                if rule.from.iter().any(|node| reached.contains(node)) {
                    reached.extend(rule.arms.iter().flatten().map(|&to| to.min(END)));
                }
            }
        }
        reached
    }

    pub fn every_run(&self) -> Truth {
        let (mut truth, mut seen) = (Truth::default(), BTreeSet::new());
        let mut pending = vec![Moment {
            running: vec![START],
            ..Moment::default()
        }];
        while let Some(moment) = pending.pop() {
            if !seen.insert(moment.clone()) {
                continue;
            }
            for (i, &a) in moment.running.iter().enumerate() {
                let others = moment.running.iter().enumerate();
                let others =
                    others.filter(|&(j, _)| i != j || self.kinds.get(a) == Some(&Kind::FanOut));
                truth.together.extend(others.map(|(_, &b)| (a, b)));
            }
            let is_over = moment.running.is_empty();
            truth.stalls |= is_over && !moment.ended;
            truth.wrong_exits |= moment.exits > 1
                || (self.typed_exit && is_over && moment.ended && moment.exits == 0);
            pending.extend(self.step(moment));
        }
        truth
    }

    fn step(&self, mut moment: Moment) -> Vec<Moment> {
        let ran = std::mem::take(&mut moment.running);
        let mut followed = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            let its_own = ran.iter().filter(|node| rule.from.contains(node));
            if rule.from.len() == 1 {
                followed.extend(its_own.map(|_| rule));
                continue;
            }
            moment.arrived.extend(its_own.map(|&node| (index, node)));
            if rule
                .from
                .iter()
                .all(|&node| moment.arrived.contains(&(index, node)))
            {
                moment.arrived.retain(|&(join, _)| join != index);
                followed.push(rule);
            }
        }

        let mut moments = BTreeSet::from([moment]);
        for rule in followed {
            let choices = moments
                .iter()
                .flat_map(|moment| rule.arms.iter().map(move |arm| (moment, arm)));
            moments = choices
                .map(|(moment, arm)| self.take(moment.clone(), arm))
                .collect();
        }
        let release = |mut moment: Moment| {
            if moment.running.is_empty() {
                moment.running.extend(std::mem::take(&mut moment.deferred));
            }
            moment
        };
        moments.into_iter().map(release).collect()
    }

    fn take(&self, mut moment: Moment, targets: &[usize]) -> Moment {
        for &to in targets {
            match self.kinds.get(to) {
                None => {
                    (moment.ended, moment.exits) =
                        (true, (moment.exits + usize::from(to == EXIT)).min(2))
                }
                Some(Kind::Deferred) => _ = moment.deferred.insert(to),
                Some(kind) if *kind == Kind::Argument || !moment.running.contains(&to) => {
                    moment.running.push(to)
                }
                Some(_) => {}
            }
        }
        moment.running.sort_unstable();
        moment
    }
}
