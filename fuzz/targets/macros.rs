//! Whatever the tokens, each macro expands to Rust.

#![no_main]

use fastrand::Rng;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let Some(input) = lex(bytes) else {
        return Corpus::Reject;
    };
    let graph = graph_compiler::graph(quote!((rt) #input));
    let update = graph_compiler::update(quote!((rt) #input));
    let state = graph_compiler::derive_state(input);
    for code in [graph, quote!(type T = #update;), state] {
        if let Err(error) = syn::parse2::<syn::File>(code.clone()) {
            panic!("{error} in {code}");
        }
    }
    Corpus::Keep
});

// Most changes to bytes only unbalance the brackets, so most changes here are to tokens.
fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    let rng = &mut Rng::with_seed(seed.into());
    let tokens = lex(&bytes[..len]).filter(|_| rng.u8(..4) > 0);
    match tokens.map(|tokens| mutate(tokens, rng).to_string()) {
        Some(text) if text.len() <= most => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => fuzzer_mutate(bytes, len, most),
    }
});

fn lex(bytes: &[u8]) -> Option<TokenStream> {
    str::from_utf8(bytes).ok()?.parse().ok()
}

const PHRASES: &str = r#"
    START END END(1) nodes with replace state deps Self self r#type _ é 0 1.5s 1e99h "" 'a () [] {}
    , ; | : = < > & ! ? . .. -> => :: if else match for in let as pub pub(crate) dyn impl const where
    ->END ->[a,b] ->a(x) |x|x S{} return break <T> <'a> ::<T> Vec<Self> Option<T> fn()->T m!{} ?Sized
    #[defer] #[retry(2,when=f,factor=2)] #[timeout(1s)] #[on_error(f)] #[concurrency(2)] #[alias(a)]
    #[allow(uneven_merge)] #[allow(stalled_join)] #[allow(write_conflict)] #[cfg(x)] #[doc="a"]
    #[reduce(nested)] #[reduce(min)] #[reduce(upsert)] #[reduce(with=f,input=T)] #[reduce(concat="")]
    #[state(version=2,from=T)] #[serde(skip)] #[serde(with="m",default="f",alias="a")]
"#;

/// Drops, repeats, copies or replaces a few tokens of one group.
fn mutate(tokens: TokenStream, rng: &mut Rng) -> TokenStream {
    let mut tokens = Vec::from_iter(tokens);
    let groups = tokens.iter_mut().filter_map(|token| match token {
        TokenTree::Group(group) => Some(group),
        _ => None,
    });
    if let Some(group) = rng.choice(Vec::from_iter(groups))
        && rng.u8(..3) > 0
    {
        *group = Group::new(group.delimiter(), mutate(group.stream(), rng));
        return tokens.into_iter().collect();
    }

    let mut few = |most: usize| {
        let start = rng.usize(..=tokens.len());
        start..tokens.len().min(start + rng.usize(..=most))
    };
    let (mut place, other) = (few(1), few(8));
    let phrase = rng.choice(Vec::from_iter(PHRASES.split_whitespace()));
    let new = match rng.u8(..16) {
        0..3 => {
            place = other;
            Vec::new()
        }
        3 => {
            place = other.clone();
            let times = 2 << rng.u8(..8);
            let repeated = std::iter::repeat_n(&tokens[other], times);
            repeated.flatten().cloned().collect()
        }
        4..7 => tokens[other].to_vec(),
        7..10 => Vec::from_iter(rng.choice(&tokens).cloned()),
        _ => Vec::from_iter(lex(phrase.unwrap().as_bytes()).unwrap()),
    };
    tokens.splice(place, new);
    tokens.into_iter().collect()
}
