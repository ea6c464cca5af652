use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    time::Duration,
};

use graph_runtime::{Stored, Value, prelude::*, store::MemoryStore};
use serde_json::json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Todo(Option<u8>, char);

impl Keyed for Todo {
    type Key = u8;

    fn key(&self) -> Option<&u8> {
        self.0.as_ref()
    }
}

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Budget {
    #[reduce(add)]
    spent: u8,
    #[reduce(append)]
    items: Vec<char>,
}

fn spend(left: &mut u32, cost: u8) -> Result<(), &'static str> {
    *left = left.checked_sub(cost.into()).ok_or("overdrawn")?;
    Ok(())
}

#[derive(State, Clone, Debug, Default, PartialEq)]
struct All {
    plain: Option<u8>,
    #[reduce(append)]
    queue: VecDeque<u8>,
    #[reduce(add)]
    time: Duration,
    #[reduce(min)]
    cheapest: Option<u8>,
    #[reduce(max)]
    best: f64,
    #[reduce(merge)]
    map: BTreeMap<char, u8>,
    #[reduce(merge)]
    set: BTreeSet<u8>,
    #[reduce(upsert)]
    todos: Vec<Todo>,
    #[reduce(concat = ", ")]
    text: String,
    #[reduce(concat)]
    run_on: String,
    #[reduce(nested)]
    budget: Budget,
    #[reduce(with = Self::flip)]
    flag: bool,
    #[reduce(with = spend, input = u8)]
    left: u32,
}

impl All {
    fn flip(flag: &mut bool, flips: bool) {
        *flag ^= flips;
    }
}

fn updates() -> [Update<All>; 2] {
    let first = All::update()
        .plain(Some(1))
        .queue([1].into())
        .time(Duration::from_secs(1))
        .cheapest(Some(7))
        .best(2.5)
        .map([('a', 1), ('b', 1)].into())
        .set([1, 2].into())
        .todos(vec![
            Todo(Some(1), 'a'),
            Todo(None, 'b'),
            Todo(Some(2), 'c'),
        ])
        .text("one".into())
        .run_on("a".into())
        .budget(Budget::update().spent(3).items(vec!['x']))
        .flag(true)
        .replace_left(10)
        .left(1);
    let second = All::update()
        .plain(None)
        .queue([2].into())
        .queue([3].into())
        .time(Duration::from_secs(2))
        .cheapest(None)
        .cheapest(Some(9))
        .best(f64::NAN)
        .map([('b', 2)].into())
        .set([2, 3].into())
        .remove_todos(vec![1, 99])
        .todos(vec![
            Todo(Some(2), 'd'),
            Todo(Some(1), 'e'),
            Todo(None, 'b'),
        ])
        .text(String::new())
        .text("two".into())
        .run_on("b".into())
        .budget(Budget::update().spent(4).items(vec!['y']))
        .flag(false)
        .left(2);
    [first, second]
}

fn expected() -> All {
    All {
        plain: None,
        queue: [1, 2, 3].into(),
        time: Duration::from_secs(3),
        cheapest: Some(7),
        best: 2.5,
        map: [('a', 1), ('b', 2)].into(),
        set: [1, 2, 3].into(),
        todos: vec![
            Todo(None, 'b'),
            Todo(Some(2), 'd'),
            Todo(Some(1), 'e'),
            Todo(None, 'b'),
        ],
        text: "one, two".into(),
        run_on: "ab".into(),
        budget: Budget {
            spent: 7,
            items: vec!['x', 'y'],
        },
        flag: true,
        left: 7,
    }
}

#[test]
fn each_reducer_combines_its_writes() {
    let mut all = All::default();
    for update in updates() {
        all.apply(update).unwrap();
    }
    assert_eq!(all, expected());
}

async fn write(_: &All, _: &Context, index: usize) -> Result<Update<All>> {
    Ok(updates()[index].clone())
}

graph! { InTurn<All> { nodes { a = write, b = write } START -> a(0); a -> b(1); b -> END; } }
graph! { Handed<All> { nodes { InTurn } START -> InTurn -> END; } }

#[tokio::test]
async fn stored_history_and_a_subgraphs_writes_give_the_same_state() {
    for graph in [InTurn.boxed(), Handed.boxed()] {
        let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
        let live = thread.invoke(All::update()).await.unwrap().done().unwrap();
        assert_eq!(
            (live, thread.status().await.unwrap().state),
            (expected(), expected())
        );
    }
}

#[test]
fn a_refused_write_names_its_field_and_changes_nothing() {
    let nested = All::update().budget(Budget::update().items(vec!['z']).spent(255));
    let overflow = All::update().time(Duration::MAX);
    for (update, field) in [
        (nested, "budget.spent"),
        (overflow, "time"),
        (All::update().left(8), "left"),
    ] {
        let mut all = expected();
        let error = all
            .apply(update.plain(Some(5)).queue([9].into()))
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.field()),
            (ErrorKind::Reducer, Some(field))
        );
        assert_eq!(all, expected());
    }
}

#[test]
fn a_reduced_field_can_be_replaced_and_then_reduced() {
    let mut all = expected();
    let update = All::update()
        .queue([8].into())
        .replace_queue([4].into())
        .queue([5].into());
    let budget = Budget::update().spent(1);
    all.apply(update.replace_budget(Budget::default()).budget(budget))
        .unwrap();
    assert_eq!((all.queue, all.budget.spent), ([4, 5].into(), 1));
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Tally<T, N = u32, const WIDTH: usize = 1>
where
    T: PartialEq,
{
    #[reduce(append)]
    seen: Vec<T>,
    #[reduce(add)]
    count: N,
    #[reduce(max)]
    highest: Option<T>,
}

async fn count<T: Clone + PartialOrd + Send + Sync + 'static>(
    _: &Tally<T>,
    _: &Context,
    item: T,
) -> Result<Update![Tally<T>: seen, count, highest]> {
    Ok(Tally::update()
        .seen(vec![item.clone()])
        .count(1)
        .highest(Some(item)))
}

graph! { Count<Tally<char>> { nodes { count } START -> for c in "bca".chars() => count(c); count -> END; } }

#[tokio::test]
async fn a_state_can_be_generic() {
    let thread = Count.thread(&MemoryStore::new(), "t").unwrap();
    let tally = thread
        .invoke(Tally::update())
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        (tally.seen, tally.count, tally.highest),
        (vec!['b', 'c', 'a'], 3, Some('c'))
    );
}

#[derive(Clone, Default)]
struct NoSerde;

mod spaced {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(words: &[String], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&words.join(" "))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
        Ok(String::deserialize(input)?
            .split_whitespace()
            .map(str::to_owned)
            .collect())
    }
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Profile {
    full_name: String,
    #[serde(rename = "type", alias = "kind")]
    r#type: u8,
    #[serde(skip)]
    cache: NoSerde,
    #[serde(with = "spaced")]
    #[reduce(append)]
    tags: Vec<String>,
    #[reduce(merge)]
    #[serde(skip_serializing_if = "HashMap::is_empty")]
    scores: HashMap<u8, u8>,
}

async fn tag(_: &Profile) -> Result<Update<Profile>> {
    Ok(Profile::update().tags(vec!["new".into()]).cache(NoSerde))
}

graph! { Tag<Profile> { nodes { tag } START -> tag -> END; } }

#[tokio::test]
async fn serde_attributes_decide_how_fields_are_named_and_stored() {
    let input = json!({"fullName": "A", "kind": 2, "tags": "x y", "scores": {"1": 9}});
    let input = Profile::update_from_value(&Value::of(&input).unwrap()).unwrap();
    let thread = Tag.thread(&MemoryStore::new(), "t").unwrap();
    thread.invoke(input).await.unwrap().done().unwrap();

    let profile = thread.status().await.unwrap().state;
    let expected = json!({"fullName": "A", "type": 2, "tags": "x y new", "scores": {"1": 9}});
    assert_eq!(
        serde_json::to_value(profile.to_value().unwrap()).unwrap(),
        expected
    );
    assert_eq!(serde_json::to_value(&profile).unwrap(), expected);

    let unknown = Profile::update_from_value(&Value::of(&json!({"full_name": ""})).unwrap());
    assert_eq!(unknown.unwrap_err().field(), Some("full_name"));
}

fn early(flag: bool) -> Update![All: flag, plain] {
    if flag {
        return All::update().flag(true);
    }
    All::update().plain(None)
}

#[test]
fn the_order_of_a_write_set_does_not_matter() {
    let same_type: Update![All: plain, flag] = early(false);
    assert_eq!(format!("{:?}", same_type.widen()), r#"Update {"plain"}"#);
}

#[derive(State, Clone, Default)]
struct Labels {
    #[reduce(append)]
    seen: Vec<&'static str>,
}

async fn label(
    _: &Labels,
    _: &Context,
    text: &'static str,
) -> Result<(Update<Labels>, &'static str)> {
    Ok((Labels::update().seen(vec![text]), text))
}

graph! { Label<Labels> -> &'static str { nodes { label } START -> label("a"); label(text) -> END(text); } }

#[tokio::test]
async fn borrowed_text_runs_and_shows_but_is_refused_by_a_thread() {
    let transcript = Label.transcript(Labels::default()).await;
    assert_eq!(transcript.result().unwrap().1, "a");
    assert!(
        transcript.to_string().contains(r#"seen append ["a"]"#),
        "{transcript}"
    );

    let thread = Label.thread(&MemoryStore::new(), "t").unwrap();
    let error = thread.invoke(Labels::update()).await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unstorable);
}

#[derive(State, Clone)]
struct Planned {
    count: u32,
    plan: Plan,
}

#[derive(Clone)]
struct Plan(fn(&Planned) -> Update![Planned: count]);

#[test]
fn a_state_can_mention_its_own_updates() {
    let plan = Plan(|_| Planned::update().count(3));
    let mut state = Planned { count: 0, plan };
    state.apply(state.plan.0(&state).widen()).unwrap();
    assert_eq!(state.count, 3);
}
