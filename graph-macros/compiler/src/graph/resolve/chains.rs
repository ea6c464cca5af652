//! Cuts `a -> b -> c` at its arrows.

use quote::ToTokens;
use syn::{Expr, Pat, parse::Parser, spanned::Spanned};

use super::Resolver;
use crate::{
    graph::{
        ast::{Flow, Head, Link, Statement},
        model::Source,
    },
    tokens::name,
};

impl Resolver<'_> {
    pub(super) fn statement(&mut self, Statement { head, links }: Statement) -> Option<()> {
        let mut sources = Vec::new();
        match head {
            Head::Join(names, span) => {
                sources.push((self.join(&Vec::from_iter(&names), span)?, None))
            }
            Head::Each(each) => {
                for (ident, binding) in each {
                    sources.push((self.source(&ident)?, binding));
                }
            }
        }
        let mut links = links.iter().peekable();
        while let Some(link) = links.next() {
            for (from, binding) in sources.drain(..) {
                let binding = binding.or_else(|| self.forgotten_binding(from, link));
                self.rule(from, binding, link);
            }
            if links.peek().is_some() {
                sources.push((self.continuation(link)?, None));
            }
        }
        Some(())
    }

    /// Reports `a -> match out { .. }`, and goes on as if it were `a(out) -> ..`. A graph sees no
    /// variables but its own, so a lower-case name is taken for one. A constant needs a path.
    fn forgotten_binding(&mut self, from: Source, link: &Link) -> Option<Pat> {
        let (Source::Node(node), Flow::Match { subject, .. }) = (from, link) else {
            return None;
        };
        let Expr::Path(subject) = subject else {
            return None;
        };
        let variable = subject.path.get_ident().filter(|&ident| {
            ident != "state" && ident != "deps" && name(ident).starts_with(char::is_lowercase)
        })?;
        let node = &self.model.nodes[node].ident;
        let help = format!(
            "to route on what `{node}` returns, begin a statement with `{node}({variable}) -> match {variable}`"
        );
        self.refuse::<()>(
            variable.span(),
            format!("nothing binds `{variable}`"),
            &help,
        );
        Pat::parse_single.parse2(variable.to_token_stream()).ok()
    }

    /// What the next arrow of a chain leaves from.
    fn continuation(&mut self, link: &Link) -> Option<Source> {
        let (span, what) = match link {
            Flow::Go(ident, None) => return self.source(ident),
            Flow::Fork(branches, span) => {
                let names = branches.iter().map(|branch| match branch {
                    Flow::Go(ident, None) => Some(ident),
                    _ => None,
                });
                match names.collect::<Option<Vec<_>>>() {
                    Some(mut names) => {
                        // A repeated name has been reported as a repeated edge.
                        names.sort();
                        names.dedup();
                        return self.join(&names, *span);
                    }
                    None => (*span, "a fork with arguments or routes"),
                }
            }
            Flow::Go(ident, Some(_)) => {
                let problem = format!("passing `{ident}` an argument ends the chain");
                let help = format!(
                    "go on in a new statement, `{ident} -> ..;`; to route on what it returns, \
                     begin that with `{ident}(value) -> ..`"
                );
                return self.refuse(ident.span(), problem, &help);
            }
            Flow::For { to, .. } => (to.span(), "a `for`"),
            Flow::If { branches, .. } => (branches.first()?.0.span(), "an `if`"),
            Flow::Match { token, .. } => (token.span, "a `match`"),
        };
        self.refuse(
            span,
            format!("{what} ends the chain"),
            "go on from its targets in a new statement",
        )
    }
}
