//! The consts in which the open claims of promises meet what the nodes write.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{Expansion, local};
use crate::{
    graph::{
        ast::Terms,
        check::{Analysis, Claim},
    },
    tokens::{name, pretty},
};

impl Expansion<'_> {
    pub fn promises(&self, analysis: &Analysis) -> TokenStream {
        let (model, doubts) = (self.model, &analysis.doubts);
        let fields = model
            .promises
            .iter()
            .flat_map(|(_, promise)| match &promise.terms {
                Terms::After {
                    unchanged: fields, ..
                }
                | Terms::Needs(fields) => &fields[..],
                Terms::AtMostOnce => &[],
            });
        let fields = fields.map(|field| {
            let name = name(field);
            refuse_if(
                &quote!(__PROMISES.unknown_field(#name)),
                field.span(),
                field.span(),
            )
        });
        let room = 2 * doubts.points.len();
        let open =
            (model.promises.iter().zip(&doubts.claims)).filter(|(_, claims)| !claims.is_empty());
        let verdicts = open.map(|((node, promise), claims)| {
            let claims = claims.iter().map(|claim| self.claim(*node, claim));
            let verdict = quote!(__PROMISES.check::<#room>(#node, &[#(#claims),*]));
            refuse_if(&verdict, promise.first, promise.last)
        });
        let checks: TokenStream = fields.chain(verdicts).collect();
        if checks.is_empty() {
            return checks;
        }

        let nodes = model.nodes.iter().enumerate().map(|(index, node)| {
            let (name, writes) = (&node.name, self.writes_of(index, true));
            quote!((#name, #writes))
        });
        let (state, state_name) = (&self.state, pretty(&model.header.state));
        let (tasks, next) = (lists(doubts.tasks()), lists(doubts.next()));
        let waits = numbers(doubts.points.iter().map(|point| point.waits));
        let approximate = analysis.approximate;
        quote! {
            const __PROMISES: &__rt::Promises<'static> = &__rt::Promises {
                state: #state_name,
                fields: <#state as __rt::State>::__FIELDS,
                nodes: &[#(#nodes),*],
                approximate: #approximate,
                tasks: #tasks,
                next: #next,
                waits: #waits,
            };
            #checks
        }
    }

    fn claim(&self, node: usize, claim: &Claim) -> TokenStream {
        match claim {
            Claim::After(earlier) => quote!(__rt::Claim::After(#earlier)),
            Claim::Unchanged {
                since,
                field,
                suspects,
            } => {
                let suspects = numbers(suspects.iter().copied());
                quote!(__rt::Claim::Unchanged { since: #since, field: #field, suspects: #suspects })
            }
            Claim::AtMostOnce => {
                let fanned_out = self.model.nodes[node].fanned_out;
                quote!(__rt::Claim::AtMostOnce { fanned_out: #fanned_out })
            }
            Claim::Needs(field) => quote!(__rt::Claim::Needs(#field)),
        }
    }
}

/// A const that fails if `verdict` gives a message. Its error underlines from `first` to `last`.
pub fn refuse_if(verdict: &TokenStream, first: Span, last: Span) -> TokenStream {
    let message = local("message");
    let arguments = quote_spanned!(last=> ("{}", #message.as_str()));
    quote_spanned! {first=>
        #[allow(long_running_const_eval)]
        const _: () = if let __rt::Some(#message) = #verdict {
            ::core::panic! #arguments
        };
    }
}

fn lists((bounds, items): (Vec<usize>, Vec<usize>)) -> TokenStream {
    let (bounds, items) = (numbers(bounds), numbers(items));
    quote!(__rt::Lists { bounds: #bounds, items: #items })
}

fn numbers(numbers: impl IntoIterator<Item = usize>) -> TokenStream {
    let numbers = numbers.into_iter().map(Literal::usize_suffixed);
    quote!(&[#(#numbers),*])
}
