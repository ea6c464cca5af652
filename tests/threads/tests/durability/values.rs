//! What is written reads back exactly, or is refused; damage is a typed error.

use std::collections::HashMap;

use graph_runtime::store::StoreError;

use crate::support::*;

on_every_store! {
    awkward_values_read_back_exactly,
    a_cleared_option_stays_cleared,
    deep_nesting_reads_back_or_is_refused,
    a_value_that_would_not_read_back_is_refused,
    damaged_records_are_a_typed_error,
    thread_ids_stay_text,
}

#[derive(State, Clone, Debug, Default)]
struct Odd {
    text: String,
    floats: Vec<f64>,
    singles: Vec<f32>,
    huge: (u128, i128),
    grid: HashMap<(i8, String), ()>,
    maybe: Option<Option<u8>>,
    nest: Nest,
    lossy: Option<WriteOnly>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Nest(Vec<Nest>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct WriteOnly {
    #[serde(skip_serializing)]
    _secret: u8,
}

async fn write(_: &Odd, ctx: &Context<Update<Odd>>) -> Result<Update<Odd>> {
    Ok(ctx.deps().clone())
}

async fn wait(_: &Odd, ctx: &Context<Update<Odd>>) -> Result<()> {
    Ok(ctx.ask("go", ()).await?)
}

graph! {
    Carry<Odd, Update<Odd>> { nodes { write, wait } START -> [write, wait] -> END; }
}

/// Takes `update` through a saved task and a checkpoint, and reads it with a handle of its own.
async fn round_trip(store: &AnyStore, update: Update<Odd>) -> Result<Odd, RunError> {
    let writer = Carry.with(update).thread(store, "t")?;
    _ = writer.restart(Odd::update()).await?;
    let reader = Carry.with(Odd::update()).thread(store, "t")?;
    reader.resume().answer("go", ()).await.done();
    Ok(reader.status().await?.state)
}

async fn awkward_values_read_back_exactly(store: AnyStore) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(4);
    let mut floats = vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 5e-324];
    floats.extend((0..2000).map(|_| f64::from_bits(random.u64(..))));
    let singles = (0..2000).map(|_| f32::from_bits(random.u32(..)));
    let singles = Vec::from_iter(singles.filter(|x| !x.is_nan()).chain([f32::NAN]));
    let grid = HashMap::from([((-1, "\0".into()), ()), ((1, String::new()), ())]);
    let text = "nul \0, quotes '\"\\, \u{10ffff}";

    let update = Odd::update()
        .text(text.into())
        .floats(floats.clone())
        .singles(singles.clone())
        .huge((u128::MAX, i128::MIN))
        .grid(grid.clone());
    let read = round_trip(&store, update).await?;
    assert_eq!((&*read.text, read.huge), (text, (u128::MAX, i128::MIN)));
    assert_eq!(read.grid, grid);
    let bits = |floats: Vec<f64>| floats.into_iter().map(f64::to_bits);
    assert!(bits(read.floats).eq(bits(floats)));
    let bits = |singles: Vec<f32>| singles.into_iter().map(f32::to_bits);
    assert!(bits(read.singles).eq(bits(singles)));
    Ok(())
}

async fn a_cleared_option_stays_cleared(store: AnyStore) -> Result<()> {
    for maybe in [Some(Some(1)), None, Some(Some(2)), Some(None), None] {
        let read = round_trip(&store, Odd::update().maybe(maybe)).await?;
        assert_eq!(read.maybe, maybe);
    }
    Ok(())
}

async fn deep_nesting_reads_back_or_is_refused(store: AnyStore) -> Result<()> {
    let nest = |levels| (1..levels).fold(Nest::default(), |inner, _| Nest(vec![inner]));
    let read = round_trip(&store, Odd::update().nest(nest(128))).await?;
    assert_eq!(read.nest, nest(128));

    let too_deep = round_trip(&store, Odd::update().nest(nest(130))).await;
    refused(too_deep, ErrorKind::Unstorable, "`nest`");
    assert_eq!(round_trip(&store, Odd::update()).await?.nest, nest(128));
    Ok(())
}

async fn a_value_that_would_not_read_back_is_refused(store: AnyStore) -> Result<()> {
    let lossy = || Odd::update().lossy(Some(WriteOnly { _secret: 1 }));
    let thread = Carry.with(Odd::update()).thread(&store, "t")?;
    refused(
        thread.invoke(lossy()).await,
        ErrorKind::Unstorable,
        "`lossy`",
    );
    assert!(records(&store, "t").await?.is_empty());

    let from_a_node = round_trip(&store, lossy()).await;
    refused(from_a_node, ErrorKind::Unstorable, "`lossy`");
    assert!(thread.status().await?.state.lossy.is_none());
    Ok(())
}

graph! { Ask<Doc, Calls> { nodes { a = mark, b = mark, inquire } START -> a -> b -> inquire -> END; } }

async fn damaged_records_are_a_typed_error(store: AnyStore) -> Result<()> {
    let thread = Ask.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(titled("title")).await.paused();
    let sound = records(&store, "t").await?;
    let mut random = fastrand::Rng::with_seed(4);

    for (index, record) in sound.iter().enumerate() {
        let len = record.bytes.len();
        let mut variants = Vec::new();
        for place in [1, 4, 5, random.usize(5..len), len - 1] {
            let (mut flipped, mut cut) = (sound.clone(), sound.clone());
            flipped[index].bytes[place] ^= 1 << random.u8(..8);
            cut[index].bytes.truncate(place - 1);
            variants.extend([flipped, cut]);
        }
        let mut misplaced = sound.clone();
        misplaced[index].bytes = sound[(index + 1) % sound.len()].bytes.clone();
        variants.push(misplaced);
        if record.key.entry == 0 {
            variants.push([&sound[..index], &sound[index + 1..]].concat());
        }
        for damaged in variants {
            overwrite(&store, "t", damaged.clone()).await?;
            refused(thread.status().await, ErrorKind::Corrupt, "checkpoint");
            refused(thread.resume().await, ErrorKind::Corrupt, "checkpoint");
            assert_eq!(records(&store, "t").await?, damaged);
        }
    }
    thread.delete().await?;
    assert!(records(&store, "t").await?.is_empty());
    Ok(())
}

async fn thread_ids_stay_text(store: AnyStore) -> Result<()> {
    let graph = Ask.with(Calls::default());
    let ids = [
        "'; DROP TABLE records; --",
        "\"quoted\"",
        "100%",
        "10_",
        "1000",
    ];
    for id in ids {
        graph.thread(&store, id)?.invoke(titled(id)).await.paused();
    }
    for id in ids {
        assert_eq!(graph.thread(&store, id)?.status().await?.state.title, id);
        let listed = store.list(id, None, 9).await?;
        assert!(listed.iter().map(|listed| listed.as_str()).eq([id]));
    }
    for id in ["", "nul\0", &"x".repeat(1025)] {
        let error = graph.thread(&store, id).unwrap_err();
        assert!(matches!(error.find(), Some(StoreError::InvalidThreadId)));
        assert_eq!(error.kind(), ErrorKind::InvalidThreadId);
    }
    Ok(())
}
