//! The store contract catches the mistakes that a new store is likely to make.

use graph_runtime::{
    async_trait,
    store::{Batch, Claim, MemoryStore, Store, StoreError, contract},
};
use graph_testing::hook::{Call, Hook, Hooked, Reply};

enum Flaw {
    NoFence,
    NoRenewal,
    OldestFirst,
    WildcardPrefix,
    NotAtomic,
}

#[async_trait]
impl Hook for Flaw {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        let call = match (self, call) {
            (Self::NoRenewal, Call::Renew(lease)) => Call::Write(lease, Batch::default()),
            (Self::NoFence, Call::Write(lease, batch)) => {
                store.acquire(lease, Claim::TakeOver).await?;
                Call::Write(lease, batch)
            }
            (Self::NotAtomic, Call::Write(lease, mut batch)) if batch.put.len() > 1 => {
                let (delete, put) = (Vec::new(), batch.put.split_off(1));
                store.write(lease, batch).await?;
                tokio::task::yield_now().await;
                Call::Write(lease, Batch { delete, put })
            }
            (Self::WildcardPrefix, Call::List(prefix, after, limit)) => {
                Call::List(prefix.trim_end_matches('%'), after, limit)
            }
            (_, call) => call,
        };
        let mut reply = call.send(store).await?;
        if let (Self::OldestFirst, Reply::Records(records)) = (self, &mut reply) {
            records.reverse();
        }
        Ok(reply)
    }
}

fn check(store: impl Store) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().unwrap();
    runtime.block_on(contract::check(store));
}

#[test]
#[should_panic = "gets LeaseLost"]
fn a_missing_fence_is_caught() {
    check(Hooked::new(MemoryStore::new(), Flaw::NoFence));
}

#[test]
#[should_panic = "renewal starts the time to live again"]
fn a_renewal_that_does_nothing_is_caught() {
    check(Hooked::new(MemoryStore::new(), Flaw::NoRenewal));
}

#[test]
#[should_panic = "highest first"]
fn the_wrong_order_is_caught() {
    check(Hooked::new(MemoryStore::new(), Flaw::OldestFirst));
}

#[test]
#[should_panic = "is literal text"]
fn a_wildcard_in_a_prefix_is_caught() {
    check(Hooked::new(MemoryStore::new(), Flaw::WildcardPrefix));
}

#[test]
#[should_panic = "all of a batch or none"]
fn a_batch_in_two_parts_is_caught() {
    check(Hooked::new(MemoryStore::new(), Flaw::NotAtomic));
}
