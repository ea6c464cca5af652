//! Records that match their checksums and still make no sense, as `fuzz/` makes them.

use std::sync::Arc;

use graph_runtime::store::{Key, MemoryStore, Record};

use crate::support::*;

graph! { Inner<Doc, Calls> { nodes { mark, inquire } START -> mark -> inquire -> END; } }
graph! { Outer<Doc, Calls> { nodes { inner = Inner.with(deps.clone()) } START -> inner -> END; } }

const HEADER_LEN: usize = 5;

/// Changes each record of a thread that is paused in a subgraph, and expects it to be refused.
async fn refuses(forge: impl Fn(&mut Record), cause: &str) -> Result<()> {
    let store: AnyStore = Arc::new(MemoryStore::new());
    let thread = Outer.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();

    let mut forged = records(&store, "t").await?;
    for record in &mut forged {
        forge(record);
        let Key { checkpoint, entry } = record.key;
        let key = [checkpoint.to_le_bytes(), entry.to_le_bytes()].concat();
        let checksum = crc32fast::hash(&[&key, &record.bytes[HEADER_LEN..]].concat());
        record.bytes[1..HEADER_LEN].copy_from_slice(&checksum.to_le_bytes());
    }
    overwrite(&store, "t", forged).await?;
    refused(thread.status().await, ErrorKind::Corrupt, cause);
    refused(thread.resume().await, ErrorKind::Corrupt, cause);
    Ok(())
}

fn replace(record: &mut Record, old: &[u8], new: &[u8]) {
    let bytes = &mut record.bytes;
    if let Some(start) = bytes.windows(old.len()).position(|found| found == old) {
        bytes.splice(start..start + old.len(), new.iter().copied());
    }
}

#[tokio::test]
async fn a_step_that_cannot_be_counted_on_from_is_refused() -> Result<()> {
    let last_step = [&b"\x64step\x1b"[..], &u64::MAX.to_be_bytes()].concat();
    // The thread is at step 0, and its subgraph at step 1.
    for step in [b"\x64step\x00", b"\x64step\x01"] {
        refuses(|record| replace(record, step, &last_step), "no run reaches").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_key_that_cannot_be_counted_on_from_is_refused() -> Result<()> {
    let last = Key::MAX.entry;
    refuses(|record| record.key.checkpoint = last, "out of range").await?;
    let renumber = |record: &mut Record| {
        if record.key.entry == 1 {
            record.key.entry = last;
        }
    };
    refuses(renumber, "out of range").await
}

#[tokio::test]
async fn a_field_nested_without_end_is_refused() -> Result<()> {
    let names = [&b"\x99\xff\xff"[..], &b"\x61a".repeat(0xffff)].concat();
    let deepen = |record: &mut Record| {
        if record.key.entry > 0 {
            replace(record, b"\x81\x65title", &names);
        }
    };
    refuses(deepen, "history is damaged").await
}
