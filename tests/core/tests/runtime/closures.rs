//! Nodes that are written as closures, with none of their types or with some.

use graph_runtime::prelude::*;

use crate::language::{Walk, trail};

async fn say(_: &Walk, word: &str) -> anyhow::Result<Update![Walk: trail]> {
    Ok(Walk::update().trail(word.to_owned()))
}

graph! {
    Inline<Walk, u32> {
        nodes {
            laps = async |walk| Ok(Walk::update().laps(walk.laps + *deps)),
            routes = async |walk, ctx| {
                if walk.laps > "9".parse()? {
                    return Err("too far".into());
                }
                Ok((Walk::update().trail(ctx.deps().to_string()), walk.laps > 2))
            },
            silent = async |_| Ok(()),
            block = |walk| async move { Ok(Walk::update().trail(walk.laps.to_string())) },
            #[on_error(async |_, _, error| Ok(Walk::update().trail(format!("{:?}", error.kind()))))]
            fails = async |_, _, reason: String| Err(reason.into()),
            // These two share a step, so their narrow updates must not have been widened.
            calls = |walk| say(walk, "called"),
            typed = async |_: &Walk| -> Result<Update![Walk: trail]> { Ok(Walk::update().trail("typed".into())) },
        }
        START -> laps -> routes;
        routes(enough) -> if enough { silent } else { laps };
        silent -> block -> fails("no".into());
        fails -> [calls, typed] -> END;
    }
}

#[tokio::test]
async fn a_closure_is_given_the_types_that_it_leaves_out() {
    assert_eq!(trail(Inline.with(2)).await, "2 2 6 Node called typed");
}
