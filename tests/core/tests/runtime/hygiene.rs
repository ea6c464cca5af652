//! The macros in unfriendly surroundings.

use graph_runtime::Graph as _;

mod shadowed {
    #![allow(dead_code, non_camel_case_types)]

    struct Result;
    struct Option;
    struct Ok;
    struct Some;
    struct None;
    struct Box;
    struct Vec;
    struct usize;
    struct Update;
    trait Default {}
    trait Send {}
    mod core {}
    mod std {}

    #[derive(graph_runtime::State, Clone, Debug)]
    pub struct Odd {
        #[reduce(add)]
        pub update: u8,
        pub clone: u8,
        #[reduce(max)]
        pub default: u8,
        pub replace_default: u8,
        pub r#type: u8,
    }

    impl Odd {
        fn update(&self) -> u8 {
            self.update
        }

        fn apply(&self) -> u8 {
            self.clone
        }
    }

    async fn r#type(_: &Odd) -> graph_runtime::Result<graph_runtime::Update![Odd: update]> {
        ::std::result::Result::Ok(<Odd as graph_runtime::State>::update().update(1))
    }

    async fn next(
        _: &Odd,
        _: &graph_runtime::Context,
        n: u8,
    ) -> graph_runtime::Result<(graph_runtime::Update![Odd: r#type], u8)> {
        ::std::result::Result::Ok((<Odd as graph_runtime::State>::update().r#type(n), n))
    }

    graph_runtime::graph! {
        pub Flow<Odd> {
            nodes { r#type, Type = r#type, invoke = r#type, state = r#type, next, map = r#type }
            START -> [r#type, Type] -> invoke -> state -> next(state.update());
            next(next) -> if next < 6 { next(next + 1) } else { map };
            map -> END;
        }
    }
}

#[tokio::test]
async fn generated_code_does_not_depend_on_what_is_in_scope() {
    let input = shadowed::Odd {
        update: 0,
        clone: 0,
        default: 0,
        replace_default: 0,
        r#type: 0,
    };
    let odd = shadowed::Flow.invoke(input).await.unwrap();
    assert_eq!((odd.update, odd.r#type), (5, 6));
    assert_eq!(shadowed::Flow::r#type.name(), "type");
}

#[tokio::test]
async fn a_graph_can_stand_in_a_function_and_be_written_by_a_macro() {
    use graph_runtime::prelude::*;

    use crate::language::{Walk, show, trail};

    macro_rules! repeat {
        ($name:ident, $state:ty, $node:ident, until $done:expr) => {
            graph! {
                $name<$state, usize> {
                    nodes { $node }
                    START -> $node(format!("{deps}"));
                    $node -> if $done || state.trail.len() > 99 { END } else { $node((0..state.trail.len()).len().to_string()) };
                }
            }
        };
    }

    repeat!(Local, Walk, show, until state.trail.len() > *deps);
    assert_eq!(trail(Local.with(4)).await, "4 1 3");
}
