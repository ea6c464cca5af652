//! Fills in the parameters' types of a node that is written as a closure.

use quote::quote_spanned;
use syn::{Expr, ExprClosure, Pat, PatType, ReturnType, Stmt, Token, Type, spanned::Spanned};

use crate::errors::Errors;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Node,
    Fallback,
}

/// Any other expression is left as it is.
pub fn complete(value: Expr, role: Role, errors: &mut Errors) -> Expr {
    let mut closure = match ungrouped(&value) {
        Expr::Closure(closure) => closure.clone(),
        _ => return value,
    };
    if closure.asyncness.is_none() && closure.inputs.first().is_some_and(|first| !is_typed(first)) {
        make_async(&mut closure, errors);
    }
    for (place, input) in closure.inputs.iter_mut().enumerate() {
        let span = input.span();
        let ty = match place {
            _ if is_typed(input) => continue,
            0 => quote_spanned!(span=> &__State),
            1 => quote_spanned!(span=> &__rt::Context<__Deps>),
            2 if role == Role::Fallback => quote_spanned!(span=> __rt::RunError),
            _ => continue,
        };
        *input = Pat::Type(PatType {
            attrs: Vec::new(),
            pat: Box::new(input.clone()),
            colon_token: Token![:](span),
            ty: Box::new(Type::Verbatim(ty)),
        });
    }
    Expr::Closure(closure)
}

fn is_typed(input: &Pat) -> bool {
    matches!(input, Pat::Type(_))
}

/// The future of a plain closure cannot borrow the state, so `|state| async { .. }` is read as
/// `async |state| { .. }`.
fn make_async(closure: &mut ExprClosure, errors: &mut Errors) {
    let (start, body) = (closure.inputs.span(), &closure.body);
    closure.asyncness = Some(Token![async](start));
    if gives_a_result(body) {
        let help = "add `async` before the closure, as in `async |state| Ok(..)`";
        errors.at(start, "a node must be async", help);
    } else {
        closure.output = ReturnType::Default;
        *closure.body = Expr::Verbatim(quote_spanned!(body.span()=> {
            let __future = #body;
            __future.await
        }));
    }
}

fn gives_a_result(body: &Expr) -> bool {
    match ungrouped(body) {
        Expr::Block(block) => {
            matches!(block.block.stmts.last(), Some(Stmt::Expr(last, None)) if gives_a_result(last))
        }
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(name) if name.path.is_ident("Ok") || name.path.is_ident("Err"))
        }
        _ => false,
    }
}

/// `macro_rules!` wraps the expressions that it passes on.
fn ungrouped(value: &Expr) -> &Expr {
    match value {
        Expr::Group(group) => ungrouped(&group.expr),
        Expr::Paren(paren) => ungrouped(&paren.expr),
        _ => value,
    }
}
