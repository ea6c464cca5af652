use graph_memory::{Listing, Memory, Namespace, Put, Search};

use super::Counting;
use crate::{ANN, keys};

pub async fn no_namespace_matches_another(memory: Memory) {
    let memory = memory.with_embedder(Counting::of(&["secret"]));
    let names = [
        "ann",
        "anna",
        "an",
        "Ann",
        "ann ",
        "ann.notes",
        "ann/notes",
        "ann\0notes",
        "ann\u{1}notes",
        "ann\0",
        "ann\u{1}",
        "ann\u{2}",
        "%",
        "an%",
        "an_",
        "*",
        "",
        "\0",
        "ann\\",
        "ann'",
        "ann\"",
        "ann\u{FD}",
        "ann\u{10FFFF}",
        "ánn",
        "a\u{301}nn",
    ];
    for name in names {
        memory.put([name, "notes"], name, "secret").await.unwrap();
    }
    for name in names {
        let all = Search::under([name]);
        for search in [
            all.clone().words("secret"),
            all.clone().query("secret"),
            all,
        ] {
            assert_eq!(keys(&memory, search).await, [name]);
        }
        let listed = memory.namespaces(Listing::under([name])).await.unwrap();
        assert_eq!(listed, [[name, "notes"].into()]);
    }
    for key in ["notes\0ann", "notes\u{1}\0ann"] {
        assert_eq!(memory.get(["ann"], key).await.unwrap(), None);
    }
}

pub async fn a_search_covers_the_namespaces_below(memory: Memory) {
    let puts = [
        Put::new(["users", "bob"], "4", "tea"),
        Put::new(["users", "ann", "notes"], "3", "tea"),
        Put::new(ANN, "2", "tea"),
        Put::new(["users"], "1", "tea"),
        Put::new(["shops", "ann"], "0", "tea"),
    ];
    memory.write(puts).await.unwrap();
    let cases: [(&[&str], _); 4] = [
        (&[], "01234"),
        (&["users"], "1234"),
        (&ANN, "23"),
        (&["ann"], ""),
    ];
    for (prefix, expected) in cases {
        for search in [Search::under(prefix), Search::under(prefix).query("tea")] {
            assert_eq!(keys(&memory, search).await.concat(), expected);
        }
    }
    let page = Search::under(["users"]).offset(1).limit(2);
    assert_eq!(keys(&memory, page.clone()).await, ["2", "3"]);
    assert_eq!(keys(&memory, page.query("tea")).await, ["2", "3"]);
}

pub async fn namespaces_are_listed(memory: Memory) {
    let all = ["a", "a/b", "a/b/x", "a/c/x", "a/c/y", "ab/x"];
    for (path, documents) in all.into_iter().zip([1, 70, 1, 130, 2, 1]) {
        let labels = Vec::from_iter(path.split('/'));
        let puts = (0..documents).map(|n| Put::new(&labels[..], n.to_string(), ()));
        memory.write(puts).await.unwrap();
    }
    let root = || Listing::under(Namespace::default());
    let cases: [(_, &[&str]); 8] = [
        (root(), &all),
        (root().offset(1).limit(2), &all[1..3]),
        (root().depth(0), &[""]),
        (root().depth(1), &["a", "ab"]),
        (root().suffix(["x"]), &["a/b/x", "a/c/x", "ab/x"]),
        (root().suffix(["y"]).depth(2), &["a/c"]),
        (Listing::under(["a"]).depth(2), &["a", "a/b", "a/c"]),
        (Listing::under(["a", "c"]).depth(1), &["a"]),
    ];
    for (listing, expected) in cases {
        let found = memory.namespaces(listing.clone()).await.unwrap();
        let found = Vec::from_iter(found.iter().map(|found| found.labels().join("/")));
        assert_eq!(found, expected, "{listing:?}");
    }
}

pub async fn a_partition_is_a_memory_of_its_own(memory: Memory) {
    let (ann, odd) = (memory.partition("ann"), "/".repeat(128));
    let others = ["", "an", "ann/pets", &odd].map(|name| memory.partition(name));
    let all = Vec::from_iter(
        [ann.partition("pets"), ann, memory]
            .into_iter()
            .chain(others),
    );
    for (number, memory) in all.iter().enumerate() {
        memory
            .put(["ann", "pets"], "rex", format!("dog {number}"))
            .await
            .unwrap();
    }
    for (number, memory) in all.iter().enumerate() {
        let everything = Search::under(Namespace::default());
        for search in [everything.clone(), everything.query("dog")] {
            let found = memory.search(search).await.unwrap();
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| it.value::<String>().unwrap())),
                [format!("dog {number}")]
            );
            assert_eq!(*found[0].namespace(), ["ann", "pets"].into());
        }
        let listed = memory
            .namespaces(Listing::under(Namespace::default()))
            .await
            .unwrap();
        assert_eq!(listed, [["ann", "pets"].into()]);
        memory.delete(["ann", "pets"], "rex").await.unwrap();
    }
}
