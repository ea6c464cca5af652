//! One question about some calls, and the checks on its answer.

use graph_runtime::{Result, TaskContext};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::decisions::{Action, Decision, Decisions};
use crate::ToolCall;
use crate::model::excerpt;
use crate::schema::{schema_of, sorted};
use crate::tool::{ToolSet, read_arguments};

const ALLOWED: &[&str] = if cfg!(feature = "approval-edits") {
    &["approve", "edit", "reject"]
} else {
    &["approve", "reject"]
};

const REJECTED: &str = "a person rejected this call, so it did not run";

/// The call that may run, or the reason why none may.
pub(super) type Verdict = Result<ToolCall, String>;

tokio::task_local! {
    /// The calls that are being asked about. The runtime accepts an answer if it deserializes, so the
    /// checks have to be made there to keep a bad answer from being stored.
    static ASKED: Vec<Item>;
}

/// A call that is shown to a person.
pub(super) struct Item {
    call: ToolCall,
    arguments: Value,
    schema: Value,
}

impl Item {
    /// Fails, in words for the model, if the call could not run whatever the person said.
    pub fn new(call: &ToolCall, tools: &ToolSet) -> Result<Self> {
        let schema = tools.find(call.name())?.spec().parameters.clone();
        let arguments: Map<_, _> = read_arguments(call.arguments())?;
        Ok(Self {
            call: call.clone(),
            arguments: sorted(&arguments.into()),
            schema,
        })
    }

    fn decide(&self, decision: Decision) -> Result<Verdict, String> {
        Ok(match decision {
            Decision::Approve => Ok(self.call.clone()),
            Decision::Edit { edited_action } => Ok(self.edited(edited_action)?),
            Decision::Reject { message } => Err(match message.filter(|it| !it.is_empty()) {
                Some(reason) => format!("{REJECTED}. Their reason: {reason}"),
                None => format!("{REJECTED}. Do not make it again unless they ask"),
            }),
        })
    }

    fn edited(&self, Action { name, args }: Action) -> Result<ToolCall, String> {
        let tool = self.call.name();
        if name != tool {
            let name = excerpt(&name);
            return Err(format!(
                "an edit cannot turn a call of {tool:?} into one of {name:?}"
            ));
        }
        let call = ToolCall::new(name, args).with_id(self.call.id());
        let checked = match call.arguments() {
            arguments @ Value::Object(_) => validate(&self.schema, arguments),
            _ => Err("they are not a JSON object of at most 32 levels".to_owned()),
        };
        checked
            .map_err(|fault| format!("the edited arguments of {tool:?} are refused: {fault}"))?;
        Ok(call)
    }
}

/// An answer that fits the calls in [`ASKED`].
#[derive(Deserialize)]
#[serde(try_from = "Decisions")]
struct Checked(Vec<Verdict>);

impl TryFrom<Decisions> for Checked {
    type Error = String;

    fn try_from(Decisions { decisions }: Decisions) -> Result<Self, String> {
        let check = |items: &Vec<Item>| {
            let (wanted, given) = (items.len(), decisions.len());
            if wanted != given {
                return Err(format!(
                    "it needs one decision for each call: {wanted}, not {given}"
                ));
            }
            let decided = items.iter().zip(decisions);
            decided
                .map(|(item, decision)| item.decide(decision))
                .collect()
        };
        let verdicts = ASKED.try_with(check).map_err(|error| error.to_string())?;
        verdicts.map(Self)
    }
}

/// Asks about the calls, and gives a verdict on each.
pub(super) async fn ask(task: &TaskContext, key: &str, items: Vec<Item>) -> Result<Vec<Verdict>> {
    let (mut actions, mut configs) = (Vec::new(), Vec::new());
    for item in &items {
        let name = item.call.name();
        let description = format!("The tool `{name}` needs your approval before it runs.");
        actions.push(json!({ "name": name, "args": item.arguments, "description": description }));
        configs.push(json!({ "action_name": name, "allowed_decisions": ALLOWED }));
    }
    let question = sorted(&json!({ "action_requests": actions, "review_configs": configs }));
    let asking = task.ask_with_schema(key, question, sorted(&schema_of::<Decisions>()));
    let Checked(verdicts) = ASKED.scope(items, asking).await?;
    Ok(verdicts)
}

#[cfg(feature = "approval-edits")]
fn validate(schema: &Value, arguments: &Value) -> Result<(), String> {
    // A schema may come from another server, so it must not make this program fetch anything.
    let validator = jsonschema::options().offline().build(schema);
    let validator = validator.map_err(|fault| format!("the tool's schema is unusable: {fault}"))?;
    validator.validate(arguments).map_err(|fault| {
        let (place, fault) = (fault.instance_path().to_string(), fault.to_string());
        match &*place {
            "" => excerpt(&fault),
            _ => excerpt(&format!("at {place}, {fault}")),
        }
    })
}

#[cfg(not(feature = "approval-edits"))]
fn validate(_: &Value, _: &Value) -> Result<(), String> {
    Err("checking them needs the feature `approval-edits` of graph-agents".to_owned())
}
