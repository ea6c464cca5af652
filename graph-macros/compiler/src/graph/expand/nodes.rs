//! The nodes' expressions, and their policies.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, ExprClosure, Ident, ReturnType, Token, spanned::Spanned};

use super::{Expansion, local, scope::expose, types_at};
use crate::{
    graph::model::{Node, Origin},
    tokens::located,
};

/// Why generated code mentions a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Mention {
    ToCall,
    TypesOnly,
}

/// Settles what the result type of the closure `__node` leaves open.
fn outline(closure: &ExprClosure, span: Span, mention: Mention) -> TokenStream {
    let count = closure.inputs.len();
    if closure.asyncness.is_none() || !(1..=3).contains(&count) {
        return TokenStream::new();
    }
    let ((state, deps), outline) = (types_at(span), local("outline"));
    let (of, given) = (
        format_ident!("outline_{count}", span = span),
        vec![quote!(_); count],
    );
    let stand_in = (mention == Mention::TypesOnly)
        .then(|| quote_spanned!(span=> let __node = #outline.stand_in;));
    quote_spanned! {span=>
        #[allow(unused_imports)]
        use __rt::Settled as _;
        let #outline = __rt::#of::<#state, __rt::Context<#deps>, _, #(#given),*>(&__node);
        #outline.settle_error();
        #outline.settle_update();
        #outline.settle_pair();
        #stand_in
    }
}

impl Expansion<'_> {
    /// Checks a node's `value` against the graph's types, and gives it to `then`. All of it is placed
    /// on one token, so that rustc sees the errors from each mention of a node as the same.
    pub fn bound(
        &self,
        value: &Expr,
        span: Span,
        mention: Mention,
        then: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let scope = expose("deps", &local("deps"), value);
        let (state, deps) = types_at(span);
        let prepare = match value {
            Expr::Closure(closure) => outline(closure, span, mention),
            // A plain name is a function or a graph, and asking would cost time.
            Expr::Path(path) if !path.path.is_ident("deps") => TokenStream::new(),
            _ => self.demands(span),
        };
        let value = self.guide_closures(value);
        let code = then(quote_spanned!(span=> __rt::bind::<#state, #deps, _, _, _>(__node)));
        quote_spanned!(span=> { #scope let __node = #value; #prepare #code })
    }

    /// Asks the node's type what it needs of the state. That is placed on the state's name in the
    /// header, so that several nodes with the same unmet need give one error.
    fn demands(&self, span: Span) -> TokenStream {
        let (node, demand) = (Ident::new("__node", span), local("demand"));
        let at_state = self.model.header.state.span();
        let (state, _) = types_at(at_state);
        let at_demand = located(&demand, at_state);
        let check = quote_spanned!(at_state=> #at_demand.of::<#state>());
        quote! {
            #[allow(unused_imports)]
            use __rt::AsksNothing as _;
            let #demand = #node.__asks();
            let #node = #check.met(#node);
        }
    }

    pub fn value(node: &Node) -> Option<Expr> {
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
        let (state, deps) = types_at(span);
        let (given, bound) = (
            located(&local("deps"), span),
            self.bound(value, span, Mention::TypesOnly, |bound| bound),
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
            let (span, callee) = (fallback.span(), self.model.fallback_number(index));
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
