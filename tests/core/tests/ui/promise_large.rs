use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Case {
    amount: u32,
}

async fn work(_: &Case) -> Result<()> {
    Ok(())
}

async fn each(_: &Case, _: &Context, _: u32) -> Result<()> {
    Ok(())
}

async fn edit(_: &Case) -> Result<Update![Case: amount]> {
    Ok(Case::update().amount(1))
}

graph! {
    LongRun<Case> {
        nodes {
            n1 = work, n2 = work, n3 = work, n4 = work, n5 = work, n6 = work, n7 = work,
            n8 = work, n9 = work, n10 = work, n11 = work, n12 = work, n13 = work, n14 = work,
            n15 = work, n16 = work, n17 = work, n18 = work, n19 = work, n20 = work, n21 = work,
            n22 = work, n23 = work, n24 = work, n25 = work, n26 = work, n27 = work, n28 = work,
            n29 = work, n30 = work, w1 = work, w2 = work, w3 = work, w4 = work, w5 = work,
            w6 = work, w7 = work, w8 = work,
            review = work, edit, #[after(review, unchanged(amount))] pay = work,
        }
        START
            -> n1 -> n2 -> n3 -> n4 -> n5 -> n6 -> n7 -> n8 -> n9 -> n10 -> review
            -> n11 -> n12 -> n13 -> n14 -> n15 -> n16 -> n17 -> n18 -> n19 -> n20 -> [w1, w2, w3, w4, w5, w6, w7, w8, edit]
            -> n21 -> n22 -> n23 -> n24 -> n25 -> n26 -> n27 -> n28 -> n29 -> n30 -> pay -> END;
    }
}

// The compiler follows at most eight tasks of one node, so this graph is approximated.
graph! {
    Unexplored<Case> {
        nodes {
            each, review = work, edit,
            #[after(review)] #[needs(amount)] #[at_most_once] pay = work,
            #[after(pay, unchanged(amount))] archive = work,
            #[at_most_once] notify = each,
        }
        START -> [each(1), each(2), each(3), each(4), each(5), each(6), each(7), each(8), each(9)];
        each -> if state.amount > 9 { review } else { pay };
        review -> pay -> if state.amount > 9 { edit } else { pay };
        edit -> archive -> for n in 0..2 => notify(n);
        notify -> END;
    }
}

fn main() {}
