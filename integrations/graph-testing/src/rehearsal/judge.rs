//! Compares each run with the undisturbed one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use graph_runtime::Question;

use super::{
    effects::{self, Effect},
    report::{Crash, Finding, Problem, RehearsalError, Report},
    trial::{Output, Trial, node_name},
};

/// A node's name, and what is wrong with it.
type Charge = (String, Problem);

pub struct Judge<'a> {
    expected: &'a Trial,
    expected_outputs: HashSet<&'a Output>,
    ignored: BTreeSet<String>,
    /// Questions that differ between undisturbed runs say nothing about crashes.
    compares_questions: bool,
    findings: Vec<Finding>,
    crashes: usize,
}

impl<'a> Judge<'a> {
    /// Takes two runs without a crash, and reports what is wrong even with those.
    pub fn new(expected: &'a Trial, again: &Trial, ignored: BTreeSet<String>) -> Self {
        let mut judge = Self {
            expected,
            expected_outputs: expected.outputs.iter().collect(),
            ignored,
            compares_questions: other_question(expected, again).is_none(),
            findings: Vec::new(),
            crashes: 0,
        };
        let unstable = judge.other_fields(again);
        if !unstable.is_empty() {
            judge.file(
                (
                    judge.culprit(again),
                    Problem::Unrepeatable(unstable.clone()),
                ),
                None,
            );
            judge.ignored.extend(unstable);
        }
        judge.hear(expected);
        judge
    }

    pub fn hear(&mut self, trial: &Trial) {
        self.crashes += usize::from(trial.crash.is_some());
        let mut charges = repeats_by_task(&trial.effects);
        charges.extend(self.surplus_effects(trial, &charges));
        let other = self
            .compares_questions
            .then(|| other_question(self.expected, trial));
        if let Some(question) = trial.changed_question.as_ref().or(other.flatten()) {
            let node = node_name(&question.path, &question.node);
            charges.push((node, Problem::QuestionChanges(question.key.clone())));
        }
        if let Some(failure) = &trial.failure {
            let node = match failure {
                RehearsalError::Run(error) => {
                    error.node().map(|node| node_name(&error.path(), node))
                }
                _ => None,
            };
            charges.push((
                node.unwrap_or_else(|| self.culprit(trial)),
                Problem::CannotResume(failure.to_string()),
            ));
        }
        let fields = self.other_fields(trial);
        if !fields.is_empty() {
            charges.push((self.culprit(trial), Problem::StateDiffers(fields)));
        }
        for charge in charges {
            self.file(charge, trial.crash.as_ref());
        }
    }

    pub fn report(self) -> Report {
        let is_covered = |finding: &Finding| matches!(finding.problem, Problem::CoveredGap(_));
        let (covered, faults) = self.findings.into_iter().partition(is_covered);
        Report {
            crashes: self.crashes,
            faults,
            covered,
        }
    }

    fn file(&mut self, (node, problem): Charge, crash: Option<&Crash>) {
        let is_same = |finding: &&mut Finding| finding.node == node && finding.problem == problem;
        match self.findings.iter_mut().find(is_same) {
            // What happens without a crash happens with each, and listing them would say nothing.
            Some(Finding { crashes, .. }) if crashes.is_empty() || crashes.last() == crash => {}
            Some(finding) => finding.crashes.extend(crash.cloned()),
            None => self.findings.push(Finding {
                node,
                problem,
                crashes: Vec::from_iter(crash.cloned()),
            }),
        }
    }

    fn other_fields(&self, trial: &Trial) -> Vec<String> {
        let fields = trial
            .state
            .iter()
            .filter(|(field, _)| !self.ignored.contains(*field));
        let other = fields.filter(|(field, value)| self.expected.state.get(*field) != Some(value));
        other.map(|(field, _)| field.clone()).collect()
    }

    /// The first node that did something new, or else the last that started before the crash.
    fn culprit(&self, trial: &Trial) -> String {
        let is_ignored = |output: &Output| {
            output
                .field
                .as_ref()
                .is_some_and(|field| self.ignored.contains(field))
        };
        let mut outputs = trial.outputs.iter();
        let new =
            outputs.find(|output| !is_ignored(output) && !self.expected_outputs.contains(output));
        let interrupted = trial.crash.as_ref().and_then(|crash| crash.nodes.last());
        new.map(|output| &output.node)
            .or(interrupted)
            .cloned()
            .unwrap_or_default()
    }

    /// Effects that happened more often than without a crash, though no one task repeated them.
    fn surplus_effects(&self, trial: &Trial, known: &[Charge]) -> Vec<Charge> {
        let count = |trial: &Trial, name: &str| {
            effects::count(trial.effects.iter().filter(|effect| effect.name == name))
        };
        let last_of_each: BTreeMap<_, _> = trial
            .effects
            .iter()
            .map(|effect| (&effect.name, effect))
            .collect();
        let is_known = |name: &str| {
            known
                .iter()
                .any(|(_, problem)| problem.effect() == Some(name))
        };
        let surplus = last_of_each.into_iter().filter(|(name, _)| {
            !is_known(name) && count(trial, name) > count(self.expected, name).max(1)
        });
        let charge = |(name, effect): (&String, &Effect)| {
            let node = effect
                .caller
                .as_ref()
                .map(|caller| node_name(&caller.path, caller.node.name()));
            (
                node.unwrap_or_else(|| self.culprit(trial)),
                Problem::Repeated(name.clone()),
            )
        };
        surplus.map(charge).collect()
    }
}

/// The effects that one task made in two of its attempts.
fn repeats_by_task(effects: &[Effect]) -> Vec<Charge> {
    let mut times = HashMap::new();
    let mut keys = HashMap::new();
    let mut charges = Vec::new();
    for effect in effects {
        let Some(caller) = &effect.caller else {
            continue;
        };
        // An attempt may make an effect several times on purpose. The nth is compared with the nth.
        let what = (&caller.task_key, &caller.once, &effect.name);
        let nth = *times
            .entry((what, caller.attempt_id))
            .and_modify(|nth| *nth += 1)
            .or_insert(0);
        let Some(earlier_key) = keys.insert((what, nth), &effect.key) else {
            continue;
        };
        let problem = match caller.once {
            None => Problem::OutsideOnce,
            Some(_) if effect.key.is_some() && effect.key == *earlier_key => Problem::CoveredGap,
            Some(_) => Problem::UncoveredGap,
        };
        charges.push((
            node_name(&caller.path, caller.node.name()),
            problem(effect.name.clone()),
        ));
    }
    charges
}

/// The first question of `trial` that the `expected` run did not ask in the same words.
fn other_question<'t>(expected: &Trial, trial: &'t Trial) -> Option<&'t Question> {
    let is_same = |a: &Question, b: &Question| {
        (&a.path, &a.node, a.item, &a.key, &a.value) == (&b.path, &b.node, b.item, &b.key, &b.value)
    };
    let mut asked = trial.questions.iter();
    asked.find(|question| {
        !expected
            .questions
            .iter()
            .any(|other| is_same(question, other))
    })
}
