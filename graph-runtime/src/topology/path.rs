//! Names for tasks, and for the way down to a subgraph.

use std::{borrow::Cow, fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::NodeId;

/// One task of a step: a node, and which of its tasks if edges pass it arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId {
    pub(crate) node: NodeId,
    pub(crate) item: Option<usize>,
}

impl TaskId {
    /// The node that runs.
    pub fn node(self) -> NodeId {
        self.node
    }

    /// Its place among the node's tasks in this step, from 0, if it has an argument.
    pub fn item(self) -> Option<usize> {
        self.item
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_task(f, self.node.name(), self.item)
    }
}

pub(crate) fn write_task(f: &mut impl fmt::Write, node: &str, item: Option<usize>) -> fmt::Result {
    f.write_str(node)?;
    item.map_or(Ok(()), |item| write!(f, "[{item}]"))
}

/// The way from the outermost graph to a subgraph. It displays as `team/worker[2]:key`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(Option<Arc<[Segment]>>);

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.segments().serialize(out)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Vec::deserialize(input).map(Self::new)
    }
}

/// One level of a [`Path`]: the task that runs the subgraph.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Segment {
    node: Cow<'static, str>,
    item: Option<usize>,
    key: Option<String>,
}

impl Path {
    pub(crate) const EMPTY: Self = Self(None);

    fn new(segments: Vec<Segment>) -> Self {
        Self((!segments.is_empty()).then(|| segments.into()))
    }

    /// The levels, outermost first.
    pub fn segments(&self) -> &[Segment] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Whether it names the outermost graph.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn child(&self, task: TaskId, key: Option<&str>) -> Self {
        let segment = Segment {
            node: task.node.name().into(),
            item: task.item,
            key: key.map(str::to_owned),
        };
        let mut segments = self.segments().to_vec();
        segments.push(segment);
        Self::new(segments)
    }
}

impl Segment {
    /// The node's name.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// See [`TaskId::item`].
    pub fn item(&self) -> Option<usize> {
        self.item
    }

    /// The key given to [`call`](crate::TaskContext::call). A node that is itself a graph has none.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_task(f, &self.node, self.item)?;
        self.key().map_or(Ok(()), |key| write!(f, ":{key}"))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (level, segment) in self.segments().iter().enumerate() {
            write!(f, "{}{segment}", if level == 0 { "" } else { "/" })?;
        }
        Ok(())
    }
}
