use graph_runtime::prelude::*;

#[derive(State, Clone, Default, Serialize)]
struct Case {
    amount: u32,
    #[serde(rename = "iban")]
    account: String,
}

async fn work(_: &Case) -> Result<()> {
    Ok(())
}

graph! {
    Unknown<Case> {
        nodes {
            #[alias(check)] review = work,
            #[after(reveiw)] #[after(check)] #[after(elsewhere)] a = work,
            #[after(review, unchanged(amuont))] #[needs(iban)] b = work,
            #[after(START)] #[after(c)] c = work,
        }
        START -> review -> a -> b -> c -> END;
    }
}

graph! {
    Malformed<Case> {
        nodes {
            #[after] #[after("a")] #[after(unchanged(amount))] #[after(b | c)] a = work,
            #[after(a, unchanged())] #[after(a, unchaged(amount))] #[unchanged(amount)] b = work,
            #[needs(state.amount)] #[at_most_once(2)] #[at_most_one] c = work,
        }
        START -> a -> b -> c -> END;
    }
}

fn main() {}
