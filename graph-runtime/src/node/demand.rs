//! Lets a node's type check the traits that it needs of the state, before `bind` checks the node.
//!
//! If the state lacks a trait that some impl of `Node` needs, rustc can only say that the value is
//! not a node. To get a better error, generated code first runs
//! `node.__asks().of::<State>().met(node)`. A node type that needs such a trait defines an inherent
//! `__asks`, and puts the bound on the `of` method of its result. Every other type gets the methods
//! here, which check nothing.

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
