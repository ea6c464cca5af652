use std::{future::poll_fn, task::Poll, time::Duration};

use tokio::{
    task::{JoinSet, yield_now},
    time::timeout,
};

use super::{Subject, put, record, replace_all};
use crate::store::{Claim, StoreError};

pub(super) async fn check(subject: &Subject) {
    one_of_many_claims_wins(subject).await;
    a_refused_write_fails_alone(subject).await;
    nothing_lands_after_a_take_over(subject).await;
    readers_see_whole_batches(subject).await;
    an_abandoned_write_holds_nothing_up(subject).await;
}

async fn one_of_many_claims_wins(subject: &Subject) {
    for round in 0..5 {
        let claims = (0..16).map(|_| {
            let (store, lease) = (subject.store.clone(), subject.lease(&format!("won{round}")));
            async move { store.acquire(&lease, Claim::IfFree).await.map(|()| lease) }
        });
        let mut results = JoinSet::from_iter(claims).join_all().await;
        results.retain(|result| !matches!(result, Err(StoreError::Busy)));
        let [Ok(winner)] = &results[..] else {
            panic!("of many claims at once, one wins and the rest get Busy, not {results:?}");
        };
        subject.release(winner).await;
    }
}

async fn a_refused_write_fails_alone(subject: &Subject) {
    let mut writers = JoinSet::new();
    for n in 0..32 {
        let subject = subject.clone();
        writers.spawn(async move {
            let name = format!("shared{n}");
            let (owner, stranger) = (subject.hold(&name).await, subject.lease(&name));
            let records = (0..5).map(|step| record(step, 0, name.as_str()));
            for record in records.clone() {
                subject.write(&owner, put([record])).await;
                let refused = subject.store.write(&stranger, replace_all([])).await;
                assert!(refused.is_err(), "only the owner of a lease can write");
            }
            let read = subject.all(owner.thread()).await;
            assert!(
                read.into_iter().eq(records.rev()),
                "threads that write at once each keep their own records"
            );
        });
    }
    writers.join_all().await;
}

async fn nothing_lands_after_a_take_over(subject: &Subject) {
    for round in 0..10 {
        let former = subject.hold(&format!("race{round}")).await;
        let (store, thread) = (subject.store.clone(), former.thread().clone());
        let writer = tokio::spawn(async move {
            let mut written = 0;
            while (store
                .write(&former, put([record(written, 0, "step")]))
                .await)
                .is_ok()
            {
                written += 1;
                yield_now().await;
            }
            written
        });
        while subject.all(&thread).await.is_empty() && !writer.is_finished() {
            yield_now().await;
        }
        subject.take_over(&thread).await;
        let seen = subject.all(&thread).await.len() as u64;
        let written = timeout(PATIENCE, writer).await;
        let written = written.expect("a take-over stops the former owner");
        assert_eq!(
            written.ok(),
            Some(seen),
            "the new owner sees every write that the former one was told had succeeded"
        );
    }
}

async fn readers_see_whole_batches(subject: &Subject) {
    let lease = subject.hold("whole").await;
    let batch = |round: u8| replace_all((0..8).map(|entry| record(round.into(), entry, [round])));
    subject.write(&lease, batch(0)).await;
    let (writer, thread) = (subject.clone(), lease.thread().clone());
    let mut writing = JoinSet::new();
    writing.spawn(async move {
        for round in 1..30 {
            writer.write(&lease, batch(round)).await;
            yield_now().await;
        }
    });
    loop {
        let read = subject.all(&thread).await;
        assert!(
            read.len() == 8 && read.iter().all(|record| record.bytes == read[0].bytes),
            "a read sees all of a batch or none of it, not {read:?}"
        );
        if let Some(finished) = writing.try_join_next() {
            return finished.expect("a thread can be written while it is read");
        }
        yield_now().await;
    }
}

async fn an_abandoned_write_holds_nothing_up(subject: &Subject) {
    for polls in 1..6 {
        let lease = subject.hold(&format!("abandoned{polls}")).await;
        let mut abandoned = subject.store.write(&lease, put([record(1, 0, "first")]));
        for _ in 0..polls {
            if poll_fn(|cx| Poll::Ready(abandoned.as_mut().poll(cx).is_ready())).await {
                break;
            }
            tokio::time::sleep(Duration::from_millis(polls - 1)).await;
        }
        let others = async {
            subject.write(&lease, put([record(1, 0, "second")])).await;
            subject.take_over(lease.thread()).await;
        };
        let finished = timeout(PATIENCE, others).await;
        finished.expect("a write that is not polled holds up no other call");
        drop(abandoned);
        assert_eq!(
            subject.all(lease.thread()).await,
            [record(1, 0, "second")],
            "an abandoned write lands before the next one, or never"
        );
    }
}

/// How long to wait before concluding that a call is stuck.
const PATIENCE: Duration = Duration::from_secs(60);
