use std::time::Duration;

use graph_memory::{Is, Listing, Memory, Namespace, Put, Search};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{ANN, ask, assert_fails, keys, tell};

pub async fn values_come_back_exactly(memory: Memory) {
    let values = [
        json!(null),
        json!("nul \0, quote \" and \\u0000"),
        json!({ "\0": [1.0, 1e18, 5e-324, 0.1 + 0.2, u64::MAX, i64::MIN], "": {} }),
    ];
    for (key, value) in ["", "\0'\u{1}", "%/é"].into_iter().zip(values) {
        memory.put(ANN, key, &value).await.unwrap();
        let found = memory.get(ANN, key).await.unwrap().unwrap();
        assert_eq!(found.value::<Value>().unwrap(), value);
        assert_eq!((found.namespace(), found.key()), (&ANN.into(), key));
        assert_eq!((found.expires_at(), found.score()), (None, None));
        assert_fails(found.value::<u8>(), "is not a `u8`");
    }
}

pub async fn a_put_replaces_and_a_delete_removes(memory: Memory) {
    tell(&memory, &[("drink", "tea")]).await;
    let first = memory.get(ANN, "drink").await.unwrap().unwrap();
    let puts = ["milk", "coffee"].map(|drink| Put::new(ANN, "drink", drink));
    memory.write(puts).await.unwrap();
    let second = memory.get(ANN, "drink").await.unwrap().unwrap();
    assert_eq!(second.created_at(), first.created_at());
    assert!(second.updated_at() >= first.updated_at());
    assert!(ask(&memory, "tea milk").await.is_empty());
    assert_eq!(ask(&memory, "coffee").await, ["drink"]);

    for _ in 0..2 {
        memory.delete(ANN, "drink").await.unwrap();
    }
    tell(&memory, &[("food", "bread")]).await;
    assert_eq!(memory.get(ANN, "drink").await.unwrap(), None);
    assert!(ask(&memory, "coffee").await.is_empty());
}

pub async fn limits_are_errors(memory: Memory) {
    let long = "x".repeat(1025);
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let cases = [
        (Put::new(Namespace::default(), "k", 1), "at least one label"),
        (Put::new([&long], "k", 1), "1024 bytes in all"),
        (Put::new([""; 33], "k", 1), "at most 32 labels"),
        (Put::new(ANN, &long, 1), "a key may have"),
        (Put::new(ANN, "k", deep), "recursion limit"),
        (Put::new(ANN, "k", long.repeat(256)), "over 256 KiB"),
        (Put::new(ANN, "k", long.repeat(8200)), "over 8 MiB"),
    ];
    for (put, expected) in cases {
        assert_fails(
            memory.write([Put::new(ANN, "good", 1), put]).await,
            expected,
        );
    }
    memory.write([]).await.unwrap();
    let all = Search::under(Namespace::default()).limit(usize::MAX);
    assert!(keys(&memory, all.clone()).await.is_empty());
    assert!(
        keys(&memory, all.clone().query("a").offset(usize::MAX))
            .await
            .is_empty()
    );
    assert_fails(memory.search(all.query(long.repeat(256))).await, "256 KiB");
}

pub async fn the_largest_document_is_found(memory: Memory) {
    // These characters do not compress, and give the most bytes of terms.
    let noise = |count: u32| -> String {
        let code = |n: u32| 0x20000 + (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 8) % 42_000;
        (0..count).filter_map(|n| char::from_u32(code(n))).collect()
    };
    let (name, text) = (noise(256), noise(65_536));
    memory.put([&name], &name, &text).await.unwrap();
    assert_eq!(
        keys(&memory, Search::under([&name]).query(noise(100))).await,
        [name]
    );
}

pub async fn expired_documents_are_unseen(memory: Memory) {
    let hour = Duration::from_hours(1);
    let puts = [
        Put::new(ANN, "gone", "tea").ttl(Duration::ZERO),
        Put::new(["old"], "gone", "tea").ttl(Duration::ZERO),
        Put::new(ANN, "hour", "tea").ttl(hour),
        Put::new(ANN, "long", "tea").ttl(Duration::MAX),
    ];
    memory.write(puts).await.unwrap();
    assert_eq!(memory.get(ANN, "gone").await.unwrap(), None);
    for search in [Search::under(ANN), Search::under(ANN).query("tea")] {
        assert_eq!(keys(&memory, search.limit(2)).await, ["hour", "long"]);
    }
    let listing = Listing::under(Namespace::default());
    assert_eq!(memory.namespaces(listing).await.unwrap(), [ANN.into()]);
    assert_eq!(memory.sweep().await.unwrap(), 2);

    let before = memory.get(ANN, "hour").await.unwrap().unwrap();
    assert_eq!(before.expires_at(), Some(before.updated_at() + hour));
    assert!(memory.refresh(ANN, "hour").await.unwrap());
    let after = memory.get(ANN, "hour").await.unwrap().unwrap();
    assert!(after.expires_at() > before.expires_at());

    // The second write deletes the first.
    for key in ["a", "b"] {
        let put = Put::new(ANN, key, 1).ttl(Duration::ZERO);
        memory.write([put]).await.unwrap();
    }
    assert_eq!(memory.sweep().await.unwrap(), 1);

    let put = Put::new(ANN, "again", 1).ttl(Duration::ZERO);
    memory.write([put]).await.unwrap();
    tell(&memory, &[("again", "tea")]).await;
    assert!(memory.refresh(ANN, "again").await.unwrap());
    assert!(!memory.refresh(ANN, "gone").await.unwrap());
    let again = memory.get(ANN, "again").await.unwrap().unwrap();
    assert_eq!(
        (again.created_at(), again.expires_at()),
        (again.updated_at(), None)
    );
}

pub async fn filters_compare_fields(memory: Memory) {
    let values = [
        json!({ "n": 2, "s": "Z", "in": { "0": true }, "list": [1, { "x": 2 }] }),
        json!({ "n": 10.0, "s": "a\0", "in": [true], "'\"\0": 0.1_f64 }),
        json!({ "n": "10", "s": "a\u{1}" }),
        json!("no fields"),
    ];
    let puts = "abcd".chars().zip(values);
    (memory
        .write(puts.map(|(key, value)| Put::new(ANN, key, value)))
        .await)
        .unwrap();
    let cases: &[(&[&str], _, _, _)] = &[
        (&["n"], Is::Equal, json!(10), "b"),
        (&["n"], Is::Equal, json!("10"), "c"),
        (&["n"], Is::Equal, json!(null), "d"),
        (&["n"], Is::NotEqual, json!(2), "bcd"),
        (&["n"], Is::Above, json!(2), "b"),
        (&["n"], Is::AtLeast, json!(2), "ab"),
        (&["n"], Is::Below, json!(10), "a"),
        (&["n"], Is::AtMost, json!(10), "ab"),
        (&["s"], Is::Below, json!("a"), "a"),
        (&["s"], Is::Above, json!("a\0"), "c"),
        (&["in", "0"], Is::Equal, json!(true), "a"),
        (&["in", "0"], Is::Above, json!(false), ""),
        (&["list"], Is::Equal, json!([1.0, { "x": 2.0 }]), "a"),
        (&["list"], Is::Equal, json!([1]), ""),
        (&[], Is::Equal, json!("no fields"), "d"),
    ];
    for (path, is, value, expected) in cases {
        let found = keys(
            &memory,
            Search::under(ANN).filter(*path, *is, value).limit(3),
        )
        .await;
        assert_eq!(found.concat(), *expected, "{path:?} {is:?} {value}");
    }
    let odd = Search::under(ANN).filter(["'\"\0"], Is::Equal, 0.1_f32);
    assert_eq!(keys(&memory, odd).await, ["b"]);
    let several = Search::under(ANN).filter(["n"], Is::NotEqual, 2);
    let several = several.filter(["s"], Is::NotEqual, ());
    assert_eq!(keys(&memory, several.offset(1)).await, ["c"]);
}

pub async fn writers_do_not_clash(memory: Memory) {
    let mut tasks = JoinSet::new();
    for n in 0..8 {
        let memory = memory.clone();
        let mut puts = ["a", "b", "c"].map(|key| Put::new(ANN, key, format!("word{n}")));
        puts.rotate_left(n % 3);
        tasks.spawn(async move {
            memory.write(puts).await.unwrap();
            memory.put(["other"], n.to_string(), n).await.unwrap();
            memory.reindex(ANN).await.unwrap();
        });
    }
    tasks.join_all().await;
    let last = memory.get(ANN, "a").await.unwrap().unwrap();
    let last: String = last.value().unwrap();
    assert_eq!(ask(&memory, &last).await, ["a", "b", "c"]);
}
