//! Lets a node's type say what it asks of the state, before the node is bound.
//!
//! If a state lacks a trait that some impl of `Node` needs, rustc can only say that the value is not a
//! node. So generated code first runs `node.__asks().of::<State>().met(node)`. A type with such a need
//! has an inherent `__asks`, whose result has an `of` with that bound.

#![allow(missing_docs, reason = "public only for generated code")]

pub trait AsksNothing {
    #[inline(always)]
    fn __asks(&self) -> NoDemand {
        NoDemand
    }
}

impl<T: ?Sized> AsksNothing for T {}

pub struct NoDemand;

impl NoDemand {
    #[inline(always)]
    pub fn of<S>(self) -> Self {
        self
    }

    #[inline(always)]
    pub fn met<N>(self, node: N) -> N {
        node
    }
}
