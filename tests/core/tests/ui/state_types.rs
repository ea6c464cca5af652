use std::rc::Rc;

use graph_runtime::prelude::*;

#[derive(State)]
struct NotClone {
    count: u32,
}

#[derive(State, Clone)]
struct Local {
    cache: Rc<String>,
}

#[derive(State, Clone)]
struct FromElsewhere {
    #[reduce(add_messages)]
    messages: Vec<String>,
    #[reduce(sum)]
    total: u32,
    #[reduce(overwrite)]
    title: String,
}

fn assigns() -> Update<FromElsewhere> {
    let mut update = FromElsewhere::update();
    update.total = 3;
    update
}

fn main() {}
