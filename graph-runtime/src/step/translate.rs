//! Translates between a graph's live values, which identify nodes and fields by position, and their
//! saved forms, which identify them by name.

use std::mem;

use super::{
    erased::{Codecs, Erased, ErasedCodec, Role},
    frontier::{Frontier, Waiting},
    next::Ran,
    saved::{Fit, Position, START, SavedFrontier, SavedJoin, SavedNode, SavedOutput, SavedStep},
    task::{Input, Task, TaskOutput, settle},
};
use crate::{
    Change, ErrorKind, RunError, State, Update, Value, ValueError,
    state::{
        change::Effect,
        fields::Fields,
        stored::{StateCodec, not_stored},
    },
    topology::layout::{Layout, Source},
};

pub(crate) struct Translator<S: State> {
    pub layout: &'static Layout,
    pub state: &'static StateCodec<S>,
    data: fn(Role) -> ErasedCodec,
}

impl<S: State> Translator<S> {
    pub fn new(layout: &'static Layout, codecs: Codecs<S>) -> Result<Self, RunError> {
        let state = codecs.state;
        let state = state.ok_or_else(|| RunError::unstorable(not_stored(layout.name)))?;
        let data = codecs.data;
        Ok(Self {
            layout,
            state,
            data,
        })
    }

    pub fn load_state(&self, version: u32, fields: &Fields) -> Result<S, RunError> {
        (self.state.load)(version, fields).map_err(|cause| self.misfit("state", cause))
    }

    /// Reads a state that later steps will build on. If it fits, its items are taken to be storable still,
    /// since serializing them would cost as much as reading them did.
    pub fn restore(&self, version: u32, fields: &Fields) -> Result<(S, Fit), RunError> {
        let state = self.load_state(version, fields)?;
        let outline = self.state.outline(&state).map_err(RunError::unstorable)?;
        let all_have_same = |is_same: fn(&Value, &Value) -> bool| {
            let then = |now: &Effect| fields.0.get(&now.field);
            (outline.iter()).all(|now| then(now).is_some_and(|then| is_same(then, &now.value)))
        };
        // A field may have been renamed, or read into a type that serializes to another kind of
        // value.
        let is_exact = version == self.state.version
            && outline.len() == fields.0.len()
            && all_have_same(|a, b| mem::discriminant(&a.0) == mem::discriminant(&b.0));
        let size_of = |whole: Vec<Effect>| whole.iter().map(|field| field.value.size()).sum();
        let size = if !is_exact {
            // The next checkpoint stores the whole state. If it cannot, no node should run first.
            size_of(self.snapshot(&state)?)
        } else if all_have_same(|a, b| a.item_count() == b.item_count()) {
            fields.0.values().map(Value::size).sum()
        } else {
            // What is stored still has the entries that a `merge` has overwritten.
            size_of((self.state.show_fields(&state)).map_err(RunError::unstorable)?)
        };
        Ok((state, Fit { is_exact, size }))
    }

    pub fn snapshot(&self, state: &S) -> Result<Vec<Effect>, RunError> {
        self.state.snapshot(state).map_err(RunError::unstorable)
    }

    pub fn changes(&self, update: &Update<S>) -> Result<Vec<Change>, RunError> {
        self.state.changes(update).map_err(RunError::unstorable)
    }

    /// Commits `staged`, and returns what changed. The caller then follows the edges of the nodes
    /// in `ran`, and fills in `position.after`.
    pub fn commit(
        &self,
        state: &mut S,
        staged: Update<S>,
        ran: &[Ran],
        frontier: &Frontier,
    ) -> Result<SavedStep, RunError> {
        let effects = self.state.record(state, staged);
        Ok(SavedStep {
            effects: effects.map_err(RunError::unstorable)?,
            position: Position {
                last: self.save_ran(ran)?,
                before: self.save_frontier(frontier)?,
                after: SavedFrontier::default(),
            },
        })
    }

    pub fn save_frontier(&self, frontier: &Frontier) -> Result<SavedFrontier, RunError> {
        let tasks = |tasks: &[Task]| -> Result<_, _> {
            tasks.iter().map(|task| self.save_task(task)).collect()
        };
        let nothing = Waiting::default();
        let waiting = frontier.waiting.as_deref().unwrap_or(&nothing);
        let joins = (waiting.arrivals)
            .chunk_by(|a, b| a.0 == b.0)
            .map(|arrived| SavedJoin {
                members: self.owned_names(self.layout.joins[arrived[0].0].iter().copied()),
                arrived: self.owned_names(arrived.iter().map(|&(_, node)| node)),
            });
        let exits = waiting.exits.iter();
        let exits = exits.map(|exit| self.save_erased(Role::Exit, exit));
        Ok(SavedFrontier {
            next: tasks(&frontier.next)?,
            deferred: tasks(&waiting.deferred)?,
            joins: joins.collect(),
            ended: waiting.ended,
            exits: exits.collect::<Result<_, _>>()?,
        })
    }

    pub fn load_frontier(&self, stored: &SavedFrontier) -> Result<Frontier, RunError> {
        let tasks = |stored: &[SavedNode]| {
            let tasks = stored.iter().map(|task| self.load_task(task));
            let mut tasks = tasks.collect::<Result<Vec<_>, _>>()?;
            settle(&mut tasks);
            Ok::<_, RunError>(tasks)
        };
        let exits = stored.exits.iter();
        let exits = exits.map(|exit| self.load_erased(Role::Exit, exit));
        let mut waiting = Waiting {
            deferred: tasks(&stored.deferred)?,
            ended: stored.ended,
            exits: exits.collect::<Result<_, _>>()?,
            ..Waiting::default()
        };
        for join in &stored.joins {
            let index = self.find_join(&join.members)?;
            for node in &join.arrived {
                waiting.arrive(index, self.find(node)?);
            }
        }
        let next = tasks(&stored.next)?;
        let waiting = Some(Box::new(waiting));
        Ok(Frontier { next, waiting })
    }

    fn save_ran(&self, ran: &[Ran]) -> Result<Vec<SavedNode>, RunError> {
        let store = |(from, returned): &Ran| match *from {
            Source::Node(node) => self.named(node, Role::Returned(node), returned.as_ref()),
            Source::Start | Source::Join(_) => Ok(SavedNode {
                node: START.to_owned(),
                value: None,
                idle: false,
            }),
        };
        ran.iter().map(store).collect()
    }

    pub fn load_ran(&self, stored: &[SavedNode]) -> Result<Vec<Ran>, RunError> {
        let load = |ran: &SavedNode| {
            if ran.node == START {
                return Ok((Source::Start, None));
            }
            let node = self.find(&ran.node)?;
            Ok((
                Source::Node(node),
                self.load_returned(node, ran.value.as_ref())?,
            ))
        };
        stored.iter().map(load).collect()
    }

    pub fn save_output(
        &self,
        node: usize,
        output: &TaskOutput<S>,
    ) -> Result<SavedOutput, RunError> {
        Ok(SavedOutput {
            version: self.state.version,
            changes: self.changes(&output.update)?,
            returned: self
                .named(node, Role::Returned(node), output.returned.as_ref())?
                .value,
        })
    }

    pub fn load_output(
        &self,
        node: usize,
        stored: &SavedOutput,
    ) -> Result<TaskOutput<S>, RunError> {
        Ok(TaskOutput {
            update: self.load_update(stored.version, &stored.changes)?,
            returned: self.load_returned(node, stored.returned.as_ref())?,
        })
    }

    pub fn load_update(&self, version: u32, changes: &[Change]) -> Result<Update<S>, RunError> {
        let update = if version == self.state.version || changes.is_empty() {
            (self.state.update)(changes)
        } else {
            Err(ValueError::new(format!(
                "it is to version {version} of the state, and only whole states migrate; \
                 an edit with `reroute` runs the step afresh"
            )))
        };
        update.map_err(|cause| self.misfit("saved update", cause))
    }

    pub fn load_returned(
        &self,
        node: usize,
        value: Option<&Value>,
    ) -> Result<Option<Erased>, RunError> {
        let declared = &self.layout.nodes[node];
        match value {
            _ if !declared.binds_returned => Ok(None),
            Some(value) => self.load_erased(Role::Returned(node), value).map(Some),
            None => Err(incompatible(format!(
                "the route from `{}` needs a returned value, and there is none",
                declared.name
            ))),
        }
    }

    fn save_task(&self, task: &Task) -> Result<SavedNode, RunError> {
        let argument = task.input.argument();
        let named = self.named(task.node, Role::Argument(task.node), argument)?;
        let idle = !task.is_call();
        Ok(SavedNode { idle, ..named })
    }

    pub fn load_task(&self, stored: &SavedNode) -> Result<Task, RunError> {
        let node = self.find(&stored.node)?;
        let input = match &stored.value {
            Some(value) => Input::Item(0, self.load_erased(Role::Argument(node), value)?),
            None if stored.idle => Input::NoItems,
            None if self.layout.nodes[node].takes_argument => {
                let message = format!(
                    "`{}` now takes an argument, and none is stored",
                    stored.node
                );
                return Err(incompatible(message));
            }
            None => Input::Plain,
        };
        Ok(Task { node, input })
    }

    fn named(
        &self,
        node: usize,
        role: Role,
        erased: Option<&Erased>,
    ) -> Result<SavedNode, RunError> {
        Ok(SavedNode {
            node: self.layout.nodes[node].name.to_owned(),
            value: erased.map(|d| self.save_erased(role, d)).transpose()?,
            idle: false,
        })
    }

    fn save_erased(&self, role: Role, erased: &Erased) -> Result<Value, RunError> {
        (self.data)(role).store(erased).map_err(|cause| {
            let message = format!("the {} cannot be stored", self.describe(role));
            RunError::from_value(ErrorKind::Unstorable, message, cause)
        })
    }

    fn load_erased(&self, role: Role, value: &Value) -> Result<Erased, RunError> {
        ((self.data)(role).decode)(value).map_err(|cause| self.misfit(&self.describe(role), cause))
    }

    fn describe(&self, role: Role) -> String {
        match role {
            Role::Argument(node) => format!("argument of `{}`", self.layout.nodes[node].name),
            Role::Returned(node) => format!("value returned by `{}`", self.layout.nodes[node].name),
            Role::Exit => "exit".to_owned(),
        }
    }

    fn misfit(&self, what: &str, cause: ValueError) -> RunError {
        let message = format!("the thread's {what} does not fit `{}`", self.layout.name);
        RunError::from_value(ErrorKind::Incompatible, message, cause)
    }

    fn owned_names(&self, nodes: impl Iterator<Item = usize>) -> Vec<String> {
        let names = self.layout.names(nodes).into_iter();
        names.map(str::to_owned).collect()
    }

    pub fn find(&self, name: &str) -> Result<usize, RunError> {
        self.layout.find(name).ok_or_else(|| {
            incompatible(format!(
                "the thread needs the node `{name}`, which `{}` does not have; \
                 if it was renamed, give the new node `#[alias({name})]`",
                self.layout.name
            ))
        })
    }

    /// Finds the smallest join that has all these members, since a join may have gained members
    /// after the thread was stored.
    fn find_join(&self, members: &[String]) -> Result<usize, RunError> {
        let nodes = members.iter().map(|name| self.find(name));
        let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
        let joins = self.layout.joins.iter().enumerate();
        let found = joins
            .filter(|(_, join)| nodes.iter().all(|node| join.contains(node)))
            .min_by_key(|(_, join)| join.len());
        found.map(|(index, _)| index).ok_or_else(|| {
            let (members, graph) = (members.join(", "), self.layout.name);
            incompatible(format!(
                "the thread waits at the join [{members}], which `{graph}` does not have"
            ))
        })
    }
}

fn incompatible(message: String) -> RunError {
    RunError::new(ErrorKind::Incompatible, message)
}
