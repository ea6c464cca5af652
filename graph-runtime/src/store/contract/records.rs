use super::{Subject, put, record, replace_all};
use crate::store::{Batch, Key, Record, ThreadId};

pub(super) async fn check(subject: &Subject) {
    reads_are_ordered_and_bounded(subject).await;
    deletions_come_before_puts(subject).await;
    bytes_are_opaque(subject).await;
    ids_are_literal_text(subject).await;
    lists_are_paged(subject).await;
}

/// Checkpoints 1, 2 and 10 with entries 0, 2 and 10, lowest first. As text they sort otherwise.
fn grid() -> Vec<Record> {
    let row = |c| [0, 2, 10].map(|e| record(c, e, format!("{c}.{e}")));
    [1, 2, 10].into_iter().flat_map(row).collect()
}

async fn reads_are_ordered_and_bounded(subject: &Subject) {
    let lease = subject.hold("read").await;
    let mut records = vec![record(0, 0, "lowest")];
    records.extend(grid());
    records.push(record(Key::MAX.checkpoint, Key::MAX.entry, "highest"));
    records.reverse();
    subject.write(&lease, put(records.clone())).await;

    let between = [(0, 0), (1, 2), (1, 3), (2, 0), (2, Key::MAX.entry), (10, 2)];
    let mut bounds = between.map(|(c, e)| Key::new(c, e)).to_vec();
    bounds.push(Key::MAX);
    for &low in &bounds {
        for &high in &bounds {
            for limit in [0, 2, usize::MAX] {
                let within = records.iter().filter(|r| (low..=high).contains(&r.key));
                let read = subject.store.read(lease.thread(), low..=high, limit).await;
                assert_eq!(
                    read.expect("any range can be read, even an empty one"),
                    within.take(limit).cloned().collect::<Vec<_>>(),
                    "a read gives the last {limit} records of {low:?}..={high:?}, highest first"
                );
            }
        }
    }
}

async fn deletions_come_before_puts(subject: &Subject) {
    let (lease, other) = (subject.hold("edit").await, subject.hold("edit2").await);
    subject.write(&lease, put(grid())).await;
    subject.write(&other, put(grid())).await;
    subject.write(&lease, Batch::default()).await;
    let batch = Batch {
        delete: vec![
            Key::new(1, 2)..=Key::new(2, 2),
            Key::new(2, 0)..=Key::new(2, 0),
            Key::new(10, 2)..=Key::new(10, 2),
            Key::MAX..=Key::MIN,
        ],
        put: vec![record(2, 0, "put back"), record(10, 0, "replaced")],
    };
    subject.write(&lease, batch).await;
    let expected = [
        record(10, 10, "10.10"),
        record(10, 0, "replaced"),
        record(2, 10, "2.10"),
        record(2, 0, "put back"),
        record(1, 0, "1.0"),
    ];
    assert_eq!(
        subject.all(lease.thread()).await,
        expected,
        "a batch deletes its ranges, ends included, then adds or replaces its records"
    );
    let untouched = subject.all(other.thread()).await;
    assert!(
        untouched.into_iter().rev().eq(grid()),
        "a batch changes only its own thread"
    );
}

async fn bytes_are_opaque(subject: &Subject) {
    let lease = subject.hold("bytes").await;
    let large: Vec<u8> = (0..=250).cycle().take(3 << 20).collect();
    let records = [
        record(3, 0, large),
        record(2, 0, Vec::from_iter(0..=u8::MAX)),
        record(1, 0, []),
    ];
    subject.write(&lease, put(records.clone())).await;
    assert!(
        subject.all(lease.thread()).await == records,
        "empty, binary and large records read back exactly"
    );
}

async fn ids_are_literal_text(subject: &Subject) {
    let longest = "x".repeat(ThreadId::MAX_LEN - subject.id("id/").as_str().len());
    let mut names = [
        "a",
        "A",
        "a ",
        "a%",
        "a_",
        "a*",
        "a\\",
        "ab",
        "a'; --",
        "a\"",
        "{a,b}",
        "NULL",
        "1",
        "01",
        "\n",
        "é",
        "e\u{301}",
        "\u{ffff}",
        "🦀",
        "\u{10ffff}",
        "\u{10ffff}z",
        &longest,
    ]
    .map(|name| format!("id/{name}"));
    for name in &names {
        let lease = subject.hold(name).await;
        subject.write(&lease, put([record(1, 0, &**name)])).await;
    }
    names.sort();
    for name in &names {
        let read = subject.all(&subject.id(name)).await;
        assert_eq!(read, [record(1, 0, &**name)], "each id is its own thread");
    }
    for prefix in names.iter().map(String::as_str).chain(["id/", "id/\0"]) {
        let matching = names.iter().filter(|name| name.starts_with(prefix));
        assert_eq!(
            subject.list(prefix, None, usize::MAX).await,
            matching.cloned().collect::<Vec<_>>(),
            "the prefix {prefix:?} is literal text, and ids are listed in the order of their bytes"
        );
    }
}

async fn lists_are_paged(subject: &Subject) {
    for name in ["o", "p/1", "p/2", "p/4", "p/5", "q"] {
        let lease = subject.hold(name).await;
        subject.write(&lease, put(grid())).await;
        if name == "p/4" {
            subject.write(&lease, replace_all([])).await;
        }
    }
    subject.hold("p/3").await;
    let pages: [(_, _, &[&str]); 7] = [
        (None, 0, &[]),
        (None, 2, &["p/1", "p/2"]),
        (Some("p/2"), 1, &["p/5"]),
        (Some("p/11"), 9, &["p/2", "p/5"]),
        (Some("p/5"), 9, &[]),
        (Some("a"), 1, &["p/1"]),
        (Some("z"), 9, &[]),
    ];
    for (after, limit, expected) in pages {
        assert_eq!(
            subject.list("p/", after, limit).await,
            expected,
            "a list gives the first {limit} threads after {after:?} that have records"
        );
    }
    let first = subject.store.list("", None, 1).await;
    assert!(
        first.is_ok_and(|ids| ids.len() == 1),
        "the empty prefix matches every thread"
    );
}
