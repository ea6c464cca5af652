//! Small future combinators that the optimiser can inline into the future that awaits them.
//!
//! Several futures lie between the step loop and a node. If they are not inlined, their calls and
//! their copies of the result cost more than all the rest of a step. They implement `Future` by
//! hand so that `poll` can be `#[inline]`: on an `async fn`, that attribute does not apply to the
//! body.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use pin_project_lite::pin_project;

/// `async { convert(work.await) }`, without a state machine of its own.
#[inline]
pub(crate) fn map<F: Future, T, Convert: Fn(F::Output) -> T>(
    work: F,
    convert: Convert,
) -> Map<F, Convert> {
    Map { work, convert }
}

pin_project! {
    pub(crate) struct Map<F, Convert> {
        #[pin]
        work: F,
        convert: Convert,
    }
}

impl<F: Future, T, Convert: Fn(F::Output) -> T> Future for Map<F, Convert> {
    type Output = T;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let map = self.project();
        map.work.poll(cx).map(map.convert)
    }
}

pin_project! {
    /// One of two futures. Generated code nests these, so that one type can hold the future of any
    /// node.
    #[project = Side]
    #[allow(missing_docs, reason = "public only for generated code")]
    pub enum Either<L, R> {
        Left { #[pin] work: L },
        Right { #[pin] work: R },
    }
}

impl<L: Future, R: Future<Output = L::Output>> Future for Either<L, R> {
    type Output = L::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<L::Output> {
        match self.project() {
            Side::Left { work } => work.poll(cx),
            Side::Right { work } => work.poll(cx),
        }
    }
}
