//! Tells `graph!` that the prebuilt nodes need [`HasMessages`], so that its error can say so.

#![allow(missing_docs, reason = "public only for generated code")]

use graph_runtime::__private::NoDemand;

use super::{Agent, HasMessages, Member, Tools};

#[derive(Debug)]
pub struct Messages;

impl Messages {
    /// The result's type waits on the bound, so rustc finds no further fault with the node if that fails.
    pub fn of<S: HasMessages>(self) -> <S::Added as Then>::Met {
        NoDemand
    }
}

pub trait Then {
    type Met;
}

impl<T> Then for T {
    type Met = NoDemand;
}

macro_rules! ask_for_messages {
    ($($Node:ty),*) => {$(
        impl $Node {
            #[doc(hidden)]
            pub fn __asks(&self) -> Messages {
                Messages
            }
        }
    )*};
}

ask_for_messages!(Agent, Member, Tools);
