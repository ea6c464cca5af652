use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Case {
    #[reduce(add)]
    amount: u32,
    r#type: bool,
}

async fn work(_: &Case) -> Result<()> {
    Ok(())
}

async fn draft(_: &Case) -> Result<Update![Case: amount]> {
    Ok(Case::update().amount(1))
}

async fn each(case: &Case, _: &Context, _: u32) -> Result<Update![Case: amount]> {
    draft(case).await
}

async fn wide(_: &Case) -> Result<Update<Case>> {
    Ok(Case::update().amount(1))
}

graph! { Child<Case> { nodes { draft } START -> draft -> END; } }

graph! {
    Changes<Case> {
        nodes {
            review = work,
            edit = draft,
            #[after(review, unchanged(r#type, amount))] pay = work,
            tidy = wide,
            #[after(edit, unchanged(r#type))] archive = work,
        }
        START -> review -> edit -> pay -> tidy -> archive -> END;
    }
}

graph! {
    ChangesUnseen<Case> {
        nodes {
            review = work,
            edit = draft,
            #[after(review, unchanged(amount))] #[on_error(draft)] pay = work,
            #[after(edit, unchanged(amount))] archive = work,
        }
        START -> [review, edit] -> pay -> archive -> END;
    }
}

graph! {
    ChangesItself<Case> {
        nodes { review = work, #[after(review, unchanged(amount))] pay = draft }
        START -> review -> pay -> if state.r#type { pay } else { END };
    }
}

graph! {
    NotProvided<Case> {
        nodes {
            #[needs(amount)] first = work,
            wide,
            #[needs(amount)] second = work,
            Child,
            #[needs(amount)] third = work,
            #[on_error(work)] draft,
            #[needs(amount)] fourth = work,
            each,
            #[needs(amount)] fifth = work,
        }
        START -> first -> wide -> second -> Child -> third -> draft -> fourth;
        fourth -> for n in 0..2 => each(n);
        each -> fifth -> END;
    }
}

fn main() {}
