//! Stubs that must not compile. Each is a small change to the sound one before it.

macro_rules! case {
    ($name:ident, $attribute:literal, $stub:literal) => {
        #[doc = concat!("```", $attribute)]
        /// use graph_runtime::prelude::*;
        /// use graph_testing::stub;
        ///
        /// #[derive(State, Clone)]
        /// struct Doc { title: String, body: String }
        ///
        /// async fn name(_: &Doc) -> Result<(Update![Doc: title], bool)> { Ok((Doc::update(), true)) }
        ///
        /// graph! { Inner<Doc> { nodes { name } START -> name -> END; } }
        /// graph! { Outer<Doc> { nodes { Inner } START -> Inner -> END; } }
        ///
        /// fn main() {
        #[doc = $stub]
        /// }
        /// ```
        struct $name;
    };
}

case!(
    SoundNode,
    "",
    "_ = stub!(Inner::name).gives((Doc::update().title(String::new()), true));"
);
case!(
    OtherField,
    "compile_fail",
    "_ = stub!(Inner::name).gives((Doc::update().body(String::new()), true));"
);
case!(
    OtherValue,
    "compile_fail",
    "_ = stub!(Inner::name).gives((Doc::update().title(String::new()), 1));"
);
case!(
    SoundSubgraph,
    "",
    "_ = stub!(Outer::Inner -> Update![Doc: title]);"
);
case!(
    OtherFieldOfSubgraph,
    "compile_fail",
    "_ = stub!(Outer::Inner -> Update![Doc: body]);"
);
case!(
    OtherExit,
    "compile_fail",
    "_ = stub!(Outer::Inner -> (Update![Doc: title], u8));"
);
