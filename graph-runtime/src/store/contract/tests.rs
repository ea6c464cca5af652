//! The suite passes a sound store. The tests of graph-testing show that it catches flawed ones.

use crate::store::MemoryStore;

#[tokio::test]
async fn the_memory_store_passes() {
    super::check(MemoryStore::new()).await;
}
