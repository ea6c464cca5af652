//! For each promise that `tests/ui` refuses, one that is much like it and must compile.

use graph_runtime::prelude::*;

use crate::language::{Walk, show, trail, visit};

async fn lap(_: &Walk) -> Result<Update![Walk: laps]> {
    Ok(Walk::update().laps(1))
}

async fn reset(_: &Walk) -> Result<Update![Walk: replace laps, trail]> {
    Ok(Walk::update().replace_laps(0))
}

async fn wide(_: &Walk) -> Result<Update<Walk>> {
    Ok(Walk::update().laps(1))
}

graph! {
    ReviewedAgain<Walk> {
        nodes {
            draft = lap,
            #[needs(laps)] review = visit,
            #[after(review, unchanged(laps))] #[after(draft)] #[at_most_once] #[needs(laps, trail)] pay = visit,
        }
        START -> draft -> review -> if state.laps > 1 { pay } else { draft };
        pay -> END;
    }
}

graph! {
    EarlierStepOfAnotherBranch<Walk> {
        nodes { review = visit, wait = visit, #[after(review)] pay = visit }
        START -> [review, wait];
        wait -> pay;
        review | pay -> END;
    }
}

graph! {
    JoinedAndDeferred<Walk> {
        nodes {
            a = visit, b = visit, c = visit,
            #[after(a, b)] #[at_most_once] joined = visit,
            #[defer] #[after(joined)] #[at_most_once] last = visit,
        }
        START -> [a, b, c];
        [a, b] -> joined;
        c | joined -> last -> END;
    }
}

graph! {
    AroundAFor<Walk> {
        nodes { plan = visit, #[after(plan)] show, #[after(plan)] #[at_most_once] gather = visit }
        START -> plan -> for n in 0..2 => show(n.to_string());
        show -> gather -> END;
    }
}

graph! {
    ForBesideOneSureTask<Walk> {
        nodes { show, #[after(show)] #[needs(trail)] gather = visit }
        START -> [show("sure".into()), for n in 0..0 => show(n.to_string())];
        show -> gather -> END;
    }
}

graph! {
    WritersThatDoNotCount<Walk> {
        nodes { review = wide, #[after(review, unchanged(laps))] pay = visit, beside = lap, later = wide }
        START -> review -> [pay, beside] -> later -> if state.laps < 4 { review } else { END };
    }
}

graph! { Visits<Walk> { nodes { visit } START -> visit -> END; } }
graph! {
    EachWayProvides<Walk> {
        nodes {
            #[on_error(reset)] left = lap,
            right = Visits.map(|_| Walk::default(), |_| -> Update![Walk: laps] { Walk::update() }),
            #[needs(laps)] review = visit,
            Visits,
            #[after(review, Visits, unchanged(laps))] pay = visit,
        }
        START -> if state.laps == 0 { left } else { right };
        left | right -> review -> Visits -> pay -> END;
    }
}

// It has more tasks of one node than the compiler follows, so these are proved by the approximation.
graph! {
    Unexplored<Walk> {
        nodes {
            show, lap, reset,
            #[after(show)] #[at_most_once] review = visit,
            side = visit,
            #[defer] #[after(review, unchanged(laps))] #[needs(laps)] #[at_most_once] pay = visit,
        }
        START -> [show("1".into()), show("2".into()), show("3".into()), show("4".into()), show("5".into()),
            show("6".into()), show("7".into()), show("8".into()), show("9".into())];
        show -> [side, pay];
        side -> if state.laps == 0 { lap } else { reset };
        lap | reset -> review -> END;
        pay -> END;
    }
}

#[tokio::test]
async fn graphs_that_keep_their_promises_run() {
    for (graph, expected) in [
        (ReviewedAgain.boxed(), "review review pay"),
        (EarlierStepOfAnotherBranch.boxed(), "review wait pay"),
        (JoinedAndDeferred.boxed(), "a b c joined last"),
        (AroundAFor.boxed(), "plan 0 1 gather"),
        (ForBesideOneSureTask.boxed(), "sure gather"),
        (WritersThatDoNotCount.boxed(), "pay pay"),
        (EachWayProvides.boxed(), "review visit pay"),
        (Unexplored.boxed(), "1 2 3 4 5 6 7 8 9 side review pay"),
    ] {
        assert_eq!(trail(&graph).await, expected, "{graph:?}");
    }
}

mod private {
    use graph_runtime::prelude::*;

    #[derive(State, Clone, Default, Serialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Form<T> {
        r#type: T,
        form_id: u8,
    }

    pub async fn r#match(_: &Form<u8>) -> Result<Update![Form<u8>: r#type, form_id]> {
        Ok(Form::update().r#type(1).form_id(2))
    }

    pub async fn unchanged(form: &Form<u8>) -> Result<((), u8)> {
        Ok(((), form.r#type + form.form_id))
    }
}

graph! {
    AwkwardNames<private::Form<u8>> -> u8 {
        nodes {
            r#match = private::r#match,
            #[after(r#match,)] #[needs(r#type, form_id,)] unchanged = private::unchanged,
            #[after(unchanged(r#type), unchanged, unchanged(form_id))] last = private::unchanged,
        }
        START -> r#match -> unchanged -> last;
        last(sum) -> END(sum);
    }
}

#[tokio::test]
async fn promises_take_raw_private_and_renamed_fields_of_a_generic_state() {
    let run = AwkwardNames.invoke(private::Form::default());
    assert_eq!(run.await.unwrap().1, 3);
}
