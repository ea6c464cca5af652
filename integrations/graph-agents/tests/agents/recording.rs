use graph_agents::testing::{Recorder, Replay, ScriptedModel};
use graph_agents::{Message, Model, Request, Settings};

use crate::mock::{Answer, Mock};
use crate::support::{Heard, assert_says};

#[tokio::test]
async fn a_recording_replays_in_any_order_without_the_server_or_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/chat.json");
    let mock = Mock::start([Answer::text(&["O", "ne"]), Answer::call("clock", &["{}"])]).await;
    let live = Model::new(Recorder::new(
        mock.provider("m").key("made-up-key").build().unwrap(),
        &path,
    ));
    let second = Request::from("2").with_settings(Settings::new().temperature(0.1 + 0.2));
    let one = live.chat(&(), "1").await.unwrap();
    let two = live.chat(&(), second.clone()).await.unwrap();
    drop(mock);
    assert!(
        !std::fs::read_to_string(&path)
            .unwrap()
            .contains("made-up-key")
    );

    let (replay, heard) = (Model::new(Replay::open(&path).unwrap()), Heard::default());
    assert_eq!(replay.chat(&(), second).await.unwrap(), two);
    assert_eq!(
        replay
            .chat(&heard, vec![Message::user("1").with_id("new")])
            .await
            .unwrap(),
        one
    );
    assert_eq!(heard.tokens(), ["O", "ne"]);
    assert_says(
        replay.chat(&(), "1").await.unwrap_err(),
        "has no reply left",
    );
}

#[tokio::test]
async fn a_changed_request_fails_with_the_change() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chat.json");
    let live = Model::new(Recorder::new(ScriptedModel::from_fn(|_| "Yes."), &path));
    live.chat(&(), "Unrelated").await.unwrap();
    live.chat(&(), Request::from("Hi").with_prompt("Be brief."))
        .await
        .unwrap();

    let replay = Model::new(Replay::open(&path).unwrap());
    let error = replay
        .chat(&(), Request::from("Hi").with_prompt("Be kind."))
        .await
        .unwrap_err();
    assert_says(&error, "chat.json is out of date");
    assert_says(
        &error,
        r#"request.messages[0].content was "Be brief.", and is now "Be kind.""#,
    );
}

#[test]
fn a_file_that_is_no_recording_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chat.json");
    assert_says(Replay::open(&path).unwrap_err(), "chat.json cannot be read");
    for (text, fault) in [
        ("{", "EOF"),
        (r#"{"version":2}"#, "version is 2"),
        (r#"{"version":1}"#, "exchanges"),
    ] {
        std::fs::write(&path, text).unwrap();
        assert_says(Replay::open(&path).unwrap_err(), fault);
    }
}

#[tokio::test]
async fn a_script_that_has_run_out_says_so() {
    let model = Model::new(ScriptedModel::new(["Only."]));
    model.chat(&(), "First").await.unwrap();
    assert_says(
        model.chat(&(), "Second").await.unwrap_err(),
        r#"no reply 2, to "Second""#,
    );
}
