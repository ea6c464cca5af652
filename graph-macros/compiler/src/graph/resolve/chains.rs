//! Cuts `a -> b -> c` at its arrows.

use syn::spanned::Spanned;

use super::Resolver;
use crate::graph::{
    ast::{Flow, Head, Link, Statement},
    model::Source,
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
                self.rule(from, binding, link);
            }
            if links.peek().is_some() {
                sources.push((self.continuation(link)?, None));
            }
        }
        Some(())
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
