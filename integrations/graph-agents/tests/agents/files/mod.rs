//! Images and PDFs: as values here, and in the modules on the wire and in a thread.

mod sent;
mod stored;

use std::io::ErrorKind;

use base64::prelude::{BASE64_STANDARD, Engine};
use graph_agents::testing::{Recorder, Replay, ScriptedModel};
use graph_agents::{File, Message, Model, json};
use graph_runtime::Value;

use crate::support::assert_says;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

fn png(content: &str) -> File {
    File::from_bytes([PNG, content.as_bytes()].concat()).unwrap()
}

fn pdf(content: &str) -> File {
    File::from_bytes(format!("%PDF-1.7 {content}").into_bytes()).unwrap()
}

fn base64(file: &File) -> String {
    BASE64_STANDARD.encode(file.bytes().unwrap())
}

#[test]
fn the_type_comes_from_the_content_and_not_the_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my photo.txt");
    for (content, media_type) in [
        (PNG, "image/png"),
        (b"\xff\xd8\xff\xe1", "image/jpeg"),
        (b"GIF89a", "image/gif"),
        (b"RIFF\0\0\0\0WEBPVP8 ", "image/webp"),
        (b"%PDF-1.4", "application/pdf"),
        (b"\xef\xbb\xbf\r\n%PDF-1.4", "application/pdf"),
    ] {
        std::fs::write(&path, content).unwrap();
        let file = File::from_path(&path).unwrap();
        assert_eq!(
            (file.media_type(), file.bytes()),
            (media_type, Some(content))
        );
    }
}

#[test]
fn a_file_that_is_missing_empty_unknown_or_too_large_is_refused_by_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scan.png");
    assert_eq!(
        File::from_path(&path).unwrap_err().kind(),
        ErrorKind::NotFound
    );
    let mut large = PNG.to_vec();
    large.resize(File::MAX_SIZE + 1, 0);
    assert!(File::from_bytes(&large[..File::MAX_SIZE]).is_ok());
    for (content, cause) in [
        (&b""[..], "scan.png: the file is empty"),
        (
            b"RIFF\0\0\0\0WAVE",
            "scan.png: the file's content is not a PNG, JPEG, GIF or WebP image, or a PDF",
        ),
        (&large, "scan.png: the file is over the limit of 20 MiB"),
    ] {
        std::fs::write(&path, content).unwrap();
        assert_says(File::from_path(&path).unwrap_err(), cause);
    }
}

#[test]
fn json_has_base64_whether_or_not_the_file_was_a_value_first() {
    for file in ["\u{ff}~?", "\u{ff}~?>", "\u{ff}~?>>"].map(png) {
        let expected = json!({ "media_type": "image/png", "$base64": base64(&file) });
        let value = Value::of(&file).unwrap();
        assert_eq!(
            [json!(file), json!(value)],
            [expected.clone(), expected.clone()]
        );
        assert_eq!(Value::of(&value).unwrap(), value);
        assert_eq!(value.parse::<File>().unwrap(), file);
        assert_eq!(serde_json::from_value::<File>(expected).unwrap(), file);
    }
    let linked = json!({ "media_type": "application/pdf", "url": "https://example.com/a" });
    assert_eq!(
        json!(serde_json::from_value::<File>(linked.clone()).unwrap()),
        linked
    );
}

#[test]
fn a_faulty_file_in_json_is_refused() {
    for (file, cause) in [
        (
            json!({ "media_type": "image/png" }),
            "either `$base64` or `url`",
        ),
        (
            json!({ "media_type": "image/png", "$base64": "*" }),
            "not Base64",
        ),
        (
            json!({ "media_type": "image/png", "$base64": base64(&pdf("")) }),
            "but it is application/pdf",
        ),
        (
            json!({ "media_type": "image/png", "url": "photo.png" }),
            "must start with one of https://",
        ),
        (
            json!({ "media_type": "audio/wav", "url": "https://example.com/a" }),
            "\"audio/wav\" is not",
        ),
    ] {
        assert_says(serde_json::from_value::<File>(file).unwrap_err(), cause);
    }
}

#[test]
fn a_file_is_shown_briefly_and_cloned_without_a_copy() {
    let file = png("1234");
    assert!(std::ptr::eq(
        file.bytes().unwrap(),
        file.clone().bytes().unwrap()
    ));
    assert_eq!(format!("{file:?}"), "File(image/png, 12 bytes)");
    assert_eq!(
        format!("{:?}", Message::user("See.").with_file(file)),
        r#"Message {"role": "user", "content": "See.", "files": [{"media_type": "image/png", "size": 12}]}"#
    );
    let signed = File::from_url("https://example.com/a?signature=1", "image/png").unwrap();
    assert_eq!(signed.to_string(), "image/png, https://example.com/a");
}

#[tokio::test]
async fn a_recording_tells_files_apart_without_holding_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chat.json");
    let question = |file, artifact| {
        vec![
            Message::user("What?")
                .with_file(file)
                .with_artifact(json!(artifact)),
        ]
    };
    let live = Model::new(Recorder::new(ScriptedModel::new(["A cat."]), &path));
    live.chat(&(), question(png("cat"), "private"))
        .await
        .unwrap();
    let recorded = std::fs::read_to_string(&path).unwrap();
    assert!(!recorded.contains(&base64(&png("cat"))) && !recorded.contains("private"));

    let replay = Model::new(Replay::open(&path).unwrap());
    let error = replay
        .chat(&(), question(png("dog"), "private"))
        .await
        .unwrap_err();
    assert_says(error, r#"messages[0].files[0] was "image/png, 11 bytes, "#);
    let reply = replay
        .chat(&(), question(png("cat"), "other"))
        .await
        .unwrap();
    assert_eq!(reply.text(), "A cat.");
}
