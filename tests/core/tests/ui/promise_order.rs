use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Case {
    small: bool,
}

async fn work(_: &Case) -> Result<()> {
    Ok(())
}

async fn each(_: &Case, _: &Context, _: u32) -> Result<()> {
    Ok(())
}

graph! {
    SkipsReview<Case> {
        nodes { draft = work, review = work, #[after(draft, review)] pay = work }
        START -> draft -> if state.small { pay } else { review };
        review -> pay -> END;
    }
}

graph! {
    SameStep<Case> {
        nodes { review = work, #[after(review)] pay = work }
        START -> [review, pay] -> END;
    }
}

graph! {
    EmptyList<Case> {
        nodes { review = each, #[after(review)] pay = work }
        START -> for n in 0..2 => review(n);
        review -> pay -> END;
    }
}

graph! {
    InALoop<Case> {
        nodes { #[at_most_once] send = work, check = work }
        START -> send -> check -> if state.small { END } else { send };
    }
}

graph! {
    ForEach<Case> {
        nodes { #[at_most_once] send = each }
        START -> for n in 0..1 => send(n);
        send -> END;
    }
}

graph! {
    TwoArguments<Case> {
        nodes { a = work, b = work, #[at_most_once] send = each }
        START -> [a, b];
        a | b -> send(1);
        send -> END;
    }
}

fn main() {}
