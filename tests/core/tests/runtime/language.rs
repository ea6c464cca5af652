use graph_runtime::prelude::*;

#[derive(State, Clone, Debug, Default)]
pub struct Walk {
    #[reduce(concat = " ")]
    pub trail: String,
    #[reduce(add)]
    pub laps: u32,
}

/// Adds its task's name to the trail.
pub async fn visit<D>(_: &Walk, ctx: &Context<D>) -> Result<Update![Walk: trail]> {
    Ok(Walk::update().trail(ctx.id().to_string()))
}

pub async fn show<D>(_: &Walk, _: &Context<D>, text: String) -> Result<Update![Walk: trail]> {
    Ok(Walk::update().trail(text))
}

pub async fn trail(graph: impl Graph<State = Walk, Output = Walk>) -> String {
    graph.invoke(Walk::default()).await.unwrap().trail
}

enum Verdict {
    Thin(String),
    Rough,
}

async fn judge(walk: &Walk) -> Result<(Update<Walk>, Verdict)> {
    let verdict = match walk.laps {
        0 => Verdict::Thin("more".into()),
        _ => Verdict::Rough,
    };
    Ok((Walk::update().laps(1), verdict))
}

struct Limits {
    laps: u32,
    draft_first: bool,
}

graph! {
    Review<Walk, Limits> {
        nodes { research = show, write = visit, review = judge }
        START -> if deps.draft_first { write } else { research(format!("begin:{}", state.laps)) };
        research -> write -> review;
        review(verdict) -> match verdict {
            Verdict::Thin(wanted) => research(wanted),
            Verdict::Rough if state.laps < deps.laps => write,
            Verdict::Rough => END,
        };
    }
}

#[tokio::test]
async fn routes_see_deps_returned_values_and_the_state_after_the_step() {
    let run = |laps, draft_first| trail(Review.with(Limits { laps, draft_first }));
    assert_eq!(run(3, false).await, "begin:0 write more write write");
    assert_eq!(run(2, true).await, "write more write");
}

graph! {
    Nested<Walk, Option<u8>> {
        nodes { a = visit, b = visit, c = show }
        START -> if let Some(n) = deps {
            match n {
                0 => END,
                1 => [a, b],
                _ => if n % 2 == 0 { [b, c(n.to_string())] } else { for i in 0..2 => for j in 3..*n => c(format!("{i}{j}")) }
            }
        } else if state.laps > 0 { b } else { a };
        a | b | c -> END;
    }
}

#[tokio::test]
async fn an_arm_holds_any_target() {
    for (deps, expected) in [
        (None, "a"),
        (Some(0), ""),
        (Some(1), "a b"),
        (Some(2), "b 2"),
        (Some(5), "03 04 13 14"),
    ] {
        assert_eq!(trail(Nested.with(deps)).await, expected);
    }
}

graph! {
    Merges<Walk> {
        nodes { once = visit, twice = show, a = visit, b = visit }
        START -> [b, a];
        a | b -> [once, twice("x".into())];
        once | twice -> END;
    }
}

#[tokio::test]
async fn tasks_merge_unless_they_have_arguments() {
    assert_eq!(trail(Merges).await, "a b once x x");
}

graph! {
    FanOut<Walk, usize> {
        nodes { item = show, after = show }
        START -> for n in 0..*deps => item(n.to_string());
        item -> after("after".into());
        after -> END;
    }
}

#[tokio::test]
async fn the_edges_of_a_for_target_are_followed_once_even_for_an_empty_list() {
    assert_eq!(trail(FanOut.with(3)).await, "0 1 2 after");
    insta::assert_snapshot!(FanOut.with(0).transcript(Walk::default()).await);
}

graph! {
    Deferred<Walk> {
        nodes { #[defer] last = visit, short = visit, long = visit, longer = visit }
        START -> [short, long];
        long -> longer;
        short | longer -> last -> END;
    }
}

#[tokio::test]
async fn a_deferred_node_runs_once_when_nothing_else_is_left() {
    assert_eq!(trail(Deferred).await, "short long longer last");
}

async fn lap(_: &Walk) -> Result<Update<Walk>> {
    Ok(Walk::update().laps(1).trail("|".into()))
}

graph! {
    Laps<Walk> {
        nodes { a1 = visit, a2 = visit, b1 = visit, b2 = visit, b3 = visit, lap }
        START -> [a1, b1];
        a1 -> a2;
        b1 -> b2 -> b3;
        [a2, b3] -> lap -> if state.laps < 2 { [a1, b1] } else { END };
    }
}

#[tokio::test]
async fn branches_of_two_lengths_join_once_a_lap() {
    assert_eq!(trail(Laps).await, "a1 b1 a2 b2 b3 | a1 b1 a2 b2 b3 |");
}

#[tokio::test]
async fn a_run_of_exactly_n_steps_needs_a_limit_of_n() {
    assert_eq!(
        Laps.invoke(Walk::default())
            .step_limit(8)
            .await
            .unwrap()
            .laps,
        2
    );
    let error = Laps
        .invoke(Walk::default())
        .step_limit(7)
        .await
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "step 8: the limit of 7 steps was reached with `lap` still to run; `step_limit` raises it"
    );
    assert_eq!(
        (error.kind(), error.state::<Walk>().unwrap().laps),
        (ErrorKind::StepLimit, 1)
    );
}

graph! { Runaway<Walk> { nodes { lap } START -> lap -> if state.laps > 0 { lap } else { END }; } }

#[tokio::test]
async fn the_default_step_limit_ends_a_runaway_loop() {
    let error = Runaway.invoke(Walk::default()).await.unwrap_err();
    assert_eq!(error.into_state::<Walk>().unwrap().laps, 10_000);
}

#[tokio::test]
async fn a_node_can_be_tested_alone() {
    let mut walk = Walk::default();
    walk.apply(
        show(&walk, &Context::new(()), "alone".into())
            .await
            .unwrap()
            .widen(),
    )
    .unwrap();
    assert_eq!(walk.trail, "alone");
}

macro_rules! chain {
    ($($node:ident)*) => {
        graph! { Long<Walk> { nodes { $(#[on_error(visit)] $node = lap,)* } START $(-> $node)* -> END; } }
    };
}

chain!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa bb cc dd ee ff gg hh ii jj kk);

#[tokio::test]
async fn a_graph_can_have_more_nodes_than_fit_one_generated_function() {
    assert_eq!(Long.invoke(Walk::default()).await.unwrap().laps, 37);
}
