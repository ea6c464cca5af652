//! A graph as it is written. Everything keeps its syntax, so that errors point at the right token.

use proc_macro2::{Span, TokenStream};
use syn::{Attribute, Expr, Ident, Pat, Type, Visibility};

pub struct Graph {
    pub header: Header,
    pub nodes: Vec<Declaration>,
    pub statements: Vec<Statement>,
    /// A syntax error has hidden some nodes.
    pub nodes_missing: bool,
    /// A syntax error has hidden some edges.
    pub edges_missing: bool,
}

pub struct Header {
    /// Those that go on the graph's type: docs and lints.
    pub attrs: Vec<Attribute>,
    pub allows: Vec<Lint>,
    pub vis: Visibility,
    pub name: Ident,
    pub state: Type,
    pub deps: Option<Type>,
    pub exit: Option<Type>,
}

/// A check that `#[allow(..)]` can turn off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lint {
    WriteConflict,
    StalledJoin,
    UnevenMerge,
}

pub struct Declaration {
    pub name: Ident,
    /// What follows `=`.
    pub value: Option<Expr>,
    pub options: Options,
}

#[derive(Default)]
pub struct Options {
    pub docs: Vec<Attribute>,
    pub allows: Vec<Lint>,
    pub aliases: Vec<Ident>,
    pub defer: bool,
    pub retry: Option<Retry>,
    pub timeout: Option<TokenStream>,
    pub on_error: Option<Expr>,
    pub concurrency: Option<Expr>,
    pub promises: Vec<Promise<Ident>>,
}

/// One attribute that makes a promise. `Node` is how it names nodes: as written, or by position.
pub struct Promise<Node> {
    /// The attribute's first token.
    pub first: Span,
    pub last: Span,
    pub terms: Terms<Node>,
}

pub enum Terms<Node> {
    After {
        nodes: Vec<Node>,
        unchanged: Vec<Ident>,
    },
    AtMostOnce,
    Needs(Vec<Ident>),
}

pub struct Retry {
    pub span: Span,
    /// Fields of the runtime's `Retry`, with their values.
    pub settings: Vec<(Ident, TokenStream)>,
}

/// `head -> link -> link;`
pub struct Statement {
    pub head: Head,
    pub links: Vec<Link>,
}

pub enum Head {
    /// `a | b(out)`: each has the edges that follow.
    Each(Vec<(Ident, Option<Pat>)>),
    Join(Vec<Ident>, Span),
}

/// What stands to the right of an arrow. `To` is how it names its nodes: as written, or as edges.
#[derive(Clone)]
pub enum Flow<To> {
    Go(To, Option<Expr>),
    Fork(Vec<Self>, Span),
    If {
        branches: Vec<(Expr, Self)>,
        otherwise: Box<Self>,
    },
    Match {
        token: syn::token::Match,
        subject: Expr,
        arms: Vec<Arm<To>>,
    },
    For {
        loops: Vec<(Pat, Expr)>,
        to: To,
        argument: Expr,
    },
}

pub type Link = Flow<Ident>;

#[derive(Clone)]
pub struct Arm<To> {
    pub pattern: Pat,
    pub guard: Option<Expr>,
    pub flow: Flow<To>,
    /// Its last token.
    pub end: Span,
}

impl<To> Flow<To> {
    /// What is left in place of an edge that was refused.
    pub fn nothing() -> Self {
        Self::Fork(Vec::new(), Span::call_site())
    }
}
