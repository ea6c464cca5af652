//! Calls to nodes, and their policies.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, ExprClosure, Ident, ReturnType, Token, spanned::Spanned};

use super::{Expansion, local, scope::expose};
use crate::{
    graph::model::{Node, Origin, Target},
    tokens::located,
};

/// The time that rustc takes over a function grows faster than its number of calls.
const CALLS_PER_FUNCTION: usize = 16;

impl Expansion<'_> {
    /// Checks a node's `value` against the graph's types, and gives it to `then`. All of it is placed
    /// on one token, so that rustc sees the errors from each mention of a node as the same.
    fn bound(
        &self,
        value: &Expr,
        span: Span,
        then: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let scope = expose("deps", &local("deps"), value);
        let (state, deps) = (located(&self.state, span), located(&self.deps, span));
        let value = self.guide_closures(value);
        let code = then(quote_spanned!(span=> __rt::bind::<#state, #deps, _, _>(__node)));
        quote_spanned!(span=> { #scope let __node = #value; #code })
    }

    fn value(node: &Node) -> Option<Expr> {
        let ident = &node.ident;
        match &node.origin {
            Origin::Named => Some(syn::parse_quote!(#ident)),
            Origin::Value(value) => Some(Expr::clone(value)),
            Origin::Unknown { .. } => None,
        }
    }

    pub fn signature(&self, node: &Node) -> Option<TokenStream> {
        Self::value(node).map(|value| self.signature_of(&value, node.ident.span()))
    }

    pub fn signature_of(&self, value: &Expr, span: Span) -> TokenStream {
        let (state, deps) = (located(&self.state, span), located(&self.deps, span));
        let (given, bound) = (
            located(&local("deps"), span),
            self.bound(value, span, |bound| bound),
        );
        let closure = quote_spanned!(span=> |#given: &'static #deps| #bound);
        quote_spanned!(span=> __rt::signature::<#state, #deps, _>(&#closure))
    }

    /// In `child.map(|parent| .., |child| ..)`, tells the closures their types.
    fn guide_closures(&self, value: &Expr) -> TokenStream {
        let Expr::MethodCall(call) = value else {
            return value.to_token_stream();
        };
        let ([input, output], true) = (&Vec::from_iter(&call.args)[..], call.method == "map")
        else {
            return value.to_token_stream();
        };
        let (state, child, receiver) = (&self.state, local("child"), &call.receiver);
        let guide = |side: &str, closure: &ExprClosure| {
            format_ident!(
                "{side}_{}",
                closure.inputs.len().clamp(1, 2),
                span = closure.span()
            )
        };
        // They outlive the variable `deps`, though not what it refers to.
        let moving = |closure: &ExprClosure| ExprClosure {
            capture: Some(Token![move](closure.span())),
            ..closure.clone()
        };
        let input = match input {
            Expr::Closure(closure) => {
                let closure = &moving(closure);
                let guide = guide("input", closure);
                let argument = (closure.inputs.len() > 1).then(|| quote!(_,));
                quote_spanned!(closure.span()=> __rt::#guide::<#state, _, #argument _>(#closure))
            }
            function => function.to_token_stream(),
        };
        let output = match output {
            Expr::Closure(closure) => {
                let closure = &moving(closure);
                let guide = guide("output", closure);
                // Nothing else would say which fields it may write.
                let update = match closure.output {
                    ReturnType::Default => quote!(__rt::Update<#state>),
                    ReturnType::Type(..) => quote!(_),
                };
                quote_spanned!(closure.span()=> __rt::#guide::<#update, _, _>(&#child, #closure))
            }
            function => function.to_token_stream(),
        };
        let made = local("output");
        quote_spanned! {value.span()=> {
            let #child = #receiver;
            let #made = #output;
            __rt::Workflow::map(#child, #input, #made)
        }}
    }

    pub fn call(&self) -> TokenStream {
        let (state, deps, model) = (&self.state, &self.deps, self.model);
        let (callee, call, given) = (local("callee"), local("call"), local("deps"));
        let mut first_edge = vec![None; model.nodes.len()];
        for edge in model.edges.iter().rev() {
            if let Target::Node(node) = edge.to {
                first_edge[node] = Some(edge.span);
            }
        }
        let arm = |index: usize, value: &Expr, span: Span, argument: TokenStream, node: &Node| {
            let keep = node.binds_returned;
            let run = |bound| quote_spanned!(span=> __rt::run(#bound, #argument, #keep, #call));
            if matches!(value, Expr::Path(path) if !path.path.is_ident("deps")) {
                return (index, self.bound(value, span, run));
            }
            // Making the value is part of the task, so that a panic there is the node's.
            let run = self.bound(value, span, |bound| {
                let run = run(bound);
                quote_spanned!(span=> #run.await)
            });
            (index, quote!(async move { #[allow(unused_variables)] let #given = #call.deps(); #run }))
        };
        let nodes = model.nodes.iter().enumerate().filter_map(|(index, node)| {
            let argument = match first_edge[index] {
                Some(span) if !node.takes_argument => quote_spanned!(span=> __rt::nothing),
                _ => quote!(__rt::passed),
            };
            Some(arm(
                index,
                &Self::value(node)?,
                node.ident.span(),
                argument,
                node,
            ))
        });
        let fallbacks = model.nodes.iter().enumerate().filter_map(|(index, node)| {
            let fallback = node.options.on_error.as_ref()?;
            let argument = quote_spanned!(fallback.span()=> __rt::failure);
            Some(arm(
                model.nodes.len() + index,
                fallback,
                fallback.span(),
                argument,
                node,
            ))
        });
        let arms: Vec<_> = nodes.chain(fallbacks).collect();

        let signature = quote! {
            (#callee: __rt::usize, #call: __rt::Call<'_, #state, #deps>)
                -> impl __rt::Future<Output = __rt::Result<(), __rt::BoxError>> + __rt::Send
        };
        let groups = arms.chunks(CALLS_PER_FUNCTION).map(|group| {
            let body = choose(&callee, group);
            let call = quote!({
                #[inline(always)]
                fn __group #signature { #body }
                __group(#callee, #call)
            });
            (group[0].0, call)
        });
        let body = match arms.len() {
            ..=CALLS_PER_FUNCTION => choose(&callee, &arms),
            _ => choose(&callee, &Vec::from_iter(groups)),
        };
        quote! {
            #[inline(always)]
            #[allow(unused_variables)]
            fn call #signature { #body }
        }
    }

    pub fn policy(&self) -> TokenStream {
        let (deps, node, given) = (&self.deps, local("node"), local("deps"));
        let arms = self
            .model
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(index, node)| {
                let settings = self.settings(index, node);
                let scope = expose("deps", &given, &settings);
                (!settings.is_empty()).then(
                    || quote!(#index => { #scope __rt::Policy { #settings ..__rt::Policy::NONE } }),
                )
            });
        quote! {
            #[allow(unused_variables)]
            fn policy(#node: __rt::usize, #given: &#deps) -> __rt::Policy {
                match #node { #(#arms)* _ => __rt::Policy::NONE }
            }
        }
    }

    fn settings(&self, index: usize, node: &Node) -> TokenStream {
        let options = &node.options;
        let ask = |span: Span, question: TokenStream| {
            let signature = self.signature(node);
            quote_spanned!(span=> #signature.#question)
        };
        let retry = options.retry.iter().map(|retry| {
            let (names, values): (Vec<_>, Vec<_>) = retry.settings.iter().cloned().unzip();
            let copy = ask(retry.span, quote_spanned!(retry.span=> copier()));
            let copy = node.takes_argument.then(|| quote!(copy_argument: #copy,));
            quote!(retry: __rt::Retry { #(#names: #values,)* #copy ..__rt::Retry::DEFAULT },)
        });
        let fallback = options.on_error.iter().map(|fallback| {
            let (span, callee) = (fallback.span(), self.model.nodes.len() + index);
            let signature = self.signature_of(fallback, span);
            let check = node
                .binds_returned
                .then(|| ask(span, quote_spanned!(span=> stand_in(#signature);)));
            quote!(fallback: { #check __rt::Some(#callee) },)
        });
        let (timeout, concurrency) = (options.timeout.iter(), options.concurrency.iter());
        quote! {
            #(#retry)*
            #(#fallback)*
            #(timeout: __rt::Some(#timeout),)*
            #(concurrency: __rt::Some(#concurrency),)*
        }
    }
}

/// The future of the call numbered `callee`, by halving `calls`. A `match` would need an `.await` in
/// each arm, which is much of what a large graph costs to check.
fn choose(callee: &Ident, calls: &[(usize, TokenStream)]) -> TokenStream {
    match calls {
        [] => quote!(async { __rt::no_such_node() }),
        [(_, only)] => only.clone(),
        _ => {
            let (left, right) = calls.split_at(calls.len() / 2);
            let (middle, left, right) = (right[0].0, choose(callee, left), choose(callee, right));
            quote! {
                if #callee < #middle {
                    __rt::Either::Left { work: #left }
                } else {
                    __rt::Either::Right { work: #right }
                }
            }
        }
    }
}
