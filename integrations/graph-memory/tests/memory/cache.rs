//! The wrapper that keeps a node's results.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use graph_memory::Cache;
use graph_runtime::{async_trait, prelude::*, store::MemoryStore};

const MINUTE: Duration = Duration::from_mins(1);

#[derive(State, Clone, Default, Debug)]
struct Shop {
    item: String,
    price: usize,
    label: String,
    #[reduce(append)]
    notes: Vec<String>,
}

#[derive(Clone)]
struct Deps {
    cache: Cache,
    calls: Arc<AtomicU32>,
}

impl Deps {
    fn new(capacity: usize) -> Self {
        let (cache, calls) = (Cache::new(MINUTE, capacity), Arc::default());
        Self { cache, calls }
    }

    fn calls(&self) -> u32 {
        self.calls.load(SeqCst)
    }
}

struct User(&'static str);

fn shop(item: &str) -> Shop {
    Shop {
        item: item.into(),
        ..Shop::default()
    }
}

async fn quote(shop: &Shop, ctx: &Context<Deps>) -> Result<(Update![Shop: price], bool)> {
    ctx.deps().calls.fetch_add(1, SeqCst);
    let price = match &*shop.item {
        "" => return Err("there is no item".into()),
        "gold" => ctx.ask("price", "How much?").await?,
        item => item.len(),
    };
    Ok((Shop::update().price(price), price > 3))
}

async fn label(shop: &Shop) -> Result<Update![Shop: label], std::fmt::Error> {
    Ok(Shop::update().label(shop.item.to_uppercase()))
}

async fn note(_: &Shop, ctx: &Context<Deps>, text: String) -> Result<Update![Shop: notes]> {
    ctx.deps().calls.fetch_add(1, SeqCst);
    Ok(Shop::update().notes(vec![format!("{text}, {}", ctx.context::<User>()?.0)]))
}

struct Stamp(&'static str);

#[async_trait]
impl Node<Shop, Deps, Update![Shop: notes]> for Stamp {
    async fn run(&self, _: &Shop, _: &Context<Deps>, (): ()) -> Result<Update![Shop: notes]> {
        Ok(Shop::update().notes(vec![self.0.into()]))
    }
}

// `quote` and `label` share a step, so this compiles only if each keeps its narrow write set.
graph! {
    Pricing<Shop, Deps> {
        nodes {
            quote = deps.cache.node("quote", quote, |shop, _, _| Ok(shop.item.clone())),
            label = deps.cache.node("label", label, |shop, _, _| Ok(shop.item.clone())),
            dear = deps.cache.node("dear", Stamp("dear"), |_, _, _| Ok(())),
            cheap = deps.cache.node("cheap", Stamp("cheap"), |_, _, _| Ok(())),
        }
        START -> quote;
        START -> label -> END;
        quote(is_dear) -> if is_dear { dear } else { cheap };
        dear -> END;
        cheap -> END;
    }
}

graph! {
    Greeting<Shop, Deps> {
        nodes {
            note = deps.cache.node("note", note, |_, ctx, text| Ok((ctx.context::<User>()?.0, text.clone()))),
        }
        START -> note(state.item.clone());
        note -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_and_its_route_are_kept_until_they_expire() {
    let deps = Deps::new(100);
    let graph = Pricing.with(deps.clone());
    for (wait, calls) in [(0, 2), (59, 2), (1, 4)] {
        tokio::time::advance(Duration::from_secs(wait)).await;
        for (item, note) in [("tea", "cheap"), ("coffee", "dear")] {
            let done = graph.invoke(shop(item)).await.unwrap();
            assert_eq!((done.price, done.label), (item.len(), item.to_uppercase()));
            assert_eq!(done.notes, [note]);
        }
        assert_eq!(deps.calls(), calls);
    }
    deps.cache.clear();
    graph.invoke(shop("tea")).await.unwrap();
    assert_eq!(deps.calls(), 5);
}

#[tokio::test(start_paused = true)]
async fn errors_and_pauses_are_not_kept() {
    let (deps, store) = (Deps::new(100), MemoryStore::new());
    let graph = Pricing.with(deps.clone());
    for id in ["first", "second"] {
        graph.invoke(shop("")).await.unwrap_err();
        let thread = graph.thread(&store, id).unwrap();
        let outcome = thread.invoke(Shop::update().item("gold".into())).await;
        assert_eq!(outcome.unwrap().paused().unwrap().questions.len(), 1);
    }
    assert_eq!(deps.calls(), 4);
    let thread = graph.thread(&store, "first").unwrap();
    let done = thread.resume().answer("price", 90).await.unwrap();
    assert_eq!(done.done().unwrap().price, 90);
}

#[tokio::test(start_paused = true)]
async fn a_key_sees_the_argument_and_the_context_and_the_oldest_goes_first() {
    let deps = Deps::new(2);
    let graph = Greeting.with(deps.clone());
    let turns = [
        ("Hi", "ann", 1),
        ("Hi", "bob", 2),
        ("Hi", "ann", 2),
        ("Bye", "ann", 3),
        ("Hi", "bob", 3),
        ("Hi", "ann", 4),
    ];
    for (text, user, calls) in turns {
        let done = graph.invoke(shop(text)).context(User(user)).await;
        assert_eq!(done.unwrap().notes, [format!("{text}, {user}")]);
        assert_eq!(deps.calls(), calls);
    }
}
