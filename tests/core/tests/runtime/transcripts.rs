use std::collections::{HashMap, HashSet};

use graph_runtime::prelude::*;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Account {
    user: String,
    token: String,
}

#[derive(State, Clone, Default)]
struct Session {
    token: String,
    account: Account,
    roles: HashSet<u8>,
    #[reduce(merge)]
    weights: HashMap<(u8, u8), f32>,
}

async fn sign_in(_: &Session, ctx: &Context<&'static str>) -> Result<(Update<Session>, Account)> {
    let account = Account {
        user: (*ctx.deps()).to_owned(),
        token: "secret".into(),
    };
    let update = Session::update()
        .token("secret".into())
        .account(account.clone());
    let weights = (0..3).map(|n| ((n, n), 0.1)).collect();
    Ok((update.roles((0..6).collect()).weights(weights), account))
}

async fn refuse(_: &Session) -> Result<()> {
    Err("not today\nstep 9".into())
}

graph! {
    Login<Session, &'static str> {
        nodes { sign_in, refuse }
        START -> sign_in;
        sign_in(account) -> match account.user.as_str() { "root" => refuse, "" => sign_in, _ => END };
        refuse -> END;
    }
}

#[tokio::test]
async fn a_transcript_is_stable_text_and_data_with_fields_redacted() {
    let transcript = Login
        .with("root")
        .transcript(Session::default())
        .await
        .redact("token");
    insta::assert_snapshot!("text", transcript);
    insta::assert_snapshot!("json", serde_json::to_string(&transcript).unwrap());
}

#[tokio::test]
async fn transcripts_tell_which_edges_were_never_taken() {
    let guest = Login.with("guest").transcript(Session::default()).await;
    let root = Login.with("root").transcript(Session::default()).await;
    let untaken = Login.topology().untaken([&guest, &root]);
    let untaken: Vec<_> = untaken.iter().map(ToString::to_string).collect();
    assert_eq!(untaken, [r#"sign_in -> sign_in ("")"#, "refuse -> END"]);
}
