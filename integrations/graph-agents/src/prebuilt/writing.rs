//! The tool node whose tools may update the state.

use std::marker::PhantomData;

use async_trait::async_trait;
use graph_runtime::__private::WriteSet;
use graph_runtime::Stored;
use graph_runtime::prelude::*;

use super::batch::Access;
use super::{HasMessages, Tools};
use crate::tool::update::Declared;

/// A [`Tools`] node that also applies its tools' updates, which may write the fields of `U`.
/// [`Tools::writing`] makes one.
#[derive(Clone, Debug)]
#[must_use]
pub struct WritingTools<U>(Tools, PhantomData<U>);

impl Tools {
    /// A node that writes the fields of `U` as well as the messages, so that its tools can return updates.
    ///
    /// The updates apply together when the node ends, in the order of the calls. A tool whose own
    /// `Update![..]` is not within `U` fails the run.
    ///
    /// ```
    /// use graph_agents::{Agent, Message, Turn, has_messages, tool};
    /// use graph_runtime::prelude::*;
    ///
    /// #[derive(State, Clone, Default)]
    /// struct Shop {
    ///     #[reduce(upsert)]
    ///     talk: Vec<Message>,
    ///     #[reduce(append)]
    ///     cart: Vec<String>,
    /// }
    ///
    /// has_messages!(Shop, talk);
    ///
    /// /// Puts an item in the cart.
    /// #[tool]
    /// async fn add(item: String) -> (Update![Shop: cart], &'static str) {
    ///     (Shop::update().cart(vec![item]), "Added.")
    /// }
    ///
    /// graph! {
    ///     Shopping<Shop, Agent> {
    ///         nodes { model = deps, tools = deps.tool_node().writing::<Update![Shop: cart]>() }
    ///         START -> model;
    ///         model(turn) -> match turn { Turn::Tools => tools, Turn::Answer => END };
    ///         tools -> model;
    ///     }
    /// }
    /// ```
    pub fn writing<U: Writes<State: HasMessages + Stored>>(&self) -> WritingTools<U> {
        WritingTools(self.clone(), PhantomData)
    }
}

/// The update of a [`WritingTools`], whose write set is that of `U` and that of the messages.
#[derive(Clone, Debug, Default)]
pub struct WithMessages<U: Writes>(Widened<U>);

// The alias keeps the derives from asking anything of the state itself.
type Widened<U> = Update<<U as Writes>::State>;

impl<U: Writes<State: HasMessages>> Writes for WithMessages<U> {
    type State = U::State;

    // No tool need write the fields of `U`, so they go through `union`, which `#[needs]` does not count.
    const __ALLOWED: WriteSet =
        WriteSet::union(&[U::__ALLOWED]).or(<U::State as HasMessages>::Added::__ALLOWED);

    fn widen(self) -> Update<U::State> {
        self.0
    }
}

#[async_trait]
impl<S, D, U> Node<S, D, (WithMessages<U>, Option<String>)> for WritingTools<U>
where
    S: HasMessages + Stored,
    D: Send + Sync,
    U: Writes<State = S>,
{
    async fn run(
        &self,
        state: &S,
        ctx: &Context<D>,
        (): (),
    ) -> Result<(WithMessages<U>, Option<String>)> {
        let access = Access {
            state: Some(state),
            writes: Some(Declared::by::<U>()),
        };
        let answers = self.0.answer_with(ctx, state.messages(), access).await?;
        let mut all: Update<S> = S::update();
        for update in &answers.updates {
            all = all.followed_by(update.read::<S>()?);
        }
        let all = all.followed_by(S::add_messages(answers.results).widen());
        Ok((WithMessages(all), answers.next))
    }
}
