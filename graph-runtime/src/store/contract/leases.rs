use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Subject, put, record, replace_all};
use crate::store::{Claim, Lease, StoreError};

pub(super) async fn check(subject: &Subject) {
    one_owner_at_a_time(subject).await;
    a_former_owner_is_fenced_out(subject).await;
    expiry_frees_the_thread(subject).await;
    renewal_restarts_the_clock(subject).await;
}

async fn one_owner_at_a_time(subject: &Subject) {
    let rival = subject.lease("owned");
    assert!(!subject.is_leased(&rival).await, "a new thread is free");
    assert_lost(subject, &rival, "was never acquired").await;

    let owner = subject.hold("owned").await;
    assert!(subject.is_leased(&owner).await, "a held thread is leased");
    let refused = subject.store.acquire(&rival, Claim::IfFree).await;
    assert!(
        matches!(refused, Err(StoreError::Busy)),
        "a second owner gets Busy, not {refused:?}"
    );
    assert_lost(subject, &rival, "was refused").await;
    let again = subject.store.acquire(&owner, Claim::IfFree).await;
    again.expect("an owner can acquire its own lease again");

    subject.write(&owner, put([record(1, 0, "kept")])).await;
    subject.write(&owner, replace_all([])).await;
    assert!(subject.is_leased(&owner).await, "a lease outlives records");

    subject.release(&owner).await;
    assert!(!subject.is_leased(&owner).await, "release frees a thread");
    assert_lost(subject, &owner, "was released").await;
    subject.release(&subject.hold("owned").await).await;
}

async fn a_former_owner_is_fenced_out(subject: &Subject) {
    let former = subject.hold("fenced").await;
    subject.write(&former, put([record(1, 0, "kept")])).await;
    let owner = subject.take_over(former.thread()).await;
    assert_lost(subject, &former, "was taken over").await;

    subject.release(&former).await;
    assert!(
        subject.is_leased(&owner).await,
        "a former owner cannot release the new owner's lease"
    );
    subject.release(&owner).await;
    assert_lost(subject, &former, "was taken over, then freed").await;
    assert_eq!(
        subject.all(owner.thread()).await,
        [record(1, 0, "kept")],
        "records outlive their writer's lease"
    );
}

async fn expiry_frees_the_thread(subject: &Subject) {
    let stalled = expired(subject, "expired", Duration::from_millis(20)).await;
    let late = subject.store.write(&stalled, put([record(1, 0, "late")]));
    late.await.expect("expiry alone does not lose a lease");

    let owner = subject.hold("expired").await;
    assert_lost(subject, &stalled, "expired and was replaced").await;
    subject.release(&owner).await;
}

async fn renewal_restarts_the_clock(subject: &Subject) {
    // A busy machine may stall for longer than the lease lasts; then try a longer one.
    let mut ttl = Duration::from_millis(100);
    loop {
        let lease = expired(subject, "renewed", ttl).await;
        let start = Instant::now();
        let renewed = subject.store.renew(&lease).await;
        renewed.expect("an expired lease that nobody took can be renewed");
        let leased = subject.is_leased(&lease).await;
        let in_time = start.elapsed() < ttl / 2;
        subject.release(&lease).await;
        if leased {
            return;
        }
        assert!(!in_time, "renewal starts the time to live again");
        ttl *= 2;
    }
}

async fn expired(subject: &Subject, name: &str, ttl: Duration) -> Lease {
    let lease = Lease::new(subject.id(name), ttl);
    let acquired = subject.store.acquire(&lease, Claim::IfFree).await;
    acquired.expect("a free thread can be acquired");
    sleep(ttl + Duration::from_millis(50)).await;
    assert!(!subject.is_leased(&lease).await, "a lease expires");
    lease
}

async fn assert_lost(subject: &Subject, lease: &Lease, how: &str) {
    let before = subject.all(lease.thread()).await;
    let renewed = subject.store.renew(lease).await;
    let batch = replace_all([record(9, 0, "stale")]);
    let written = subject.store.write(lease, batch).await;
    for (call, result) in [("renew", renewed), ("write", written)] {
        assert!(
            matches!(result, Err(StoreError::LeaseLost)),
            "`{call}` with a lease that {how} gets LeaseLost, not {result:?}"
        );
    }
    let after = subject.all(lease.thread()).await;
    assert_eq!(after, before, "a refused write changes nothing");
}
