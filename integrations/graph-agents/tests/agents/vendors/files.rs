//! What each provider refuses of images and PDFs.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::rules::{Verdict, each, list, only_fields, require, text};
use crate::mock::Received;

const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const PDF: &str = "application/pdf";

fn is_base64(json: &Value) -> bool {
    json.is_string() && BASE64_STANDARD.decode(text(json)).is_ok()
}

fn is_link(json: &Value) -> bool {
    text(json).starts_with("https://")
}

fn is_data_url(json: &Value, types: &[&str]) -> bool {
    let halves = text(json)
        .strip_prefix("data:")
        .and_then(|url| url.split_once(";base64,"));
    halves.is_some_and(|(kind, data)| types.contains(&kind) && is_base64(&data.into()))
}

/// The items of the list at `pointer`, in each of `items`.
fn all<'a>(items: impl IntoIterator<Item = &'a Value>, pointer: &str) -> Vec<&'a Value> {
    each(items, pointer).into_iter().flat_map(list).collect()
}

/// `kinds` are the types of part that the server takes beside text.
pub fn chat(request: &Received, kinds: &[&str]) -> Verdict {
    let messages = list(&request.body["messages"]);
    for (at, message) in messages
        .iter()
        .enumerate()
        .filter(|(_, it)| it["role"] == "tool")
    {
        require(
            message["content"].is_string(),
            "Image URLs are only allowed for messages with role 'user'",
        )?;
        require(
            messages[at - 1]["role"] != "user",
            "a tool message must follow its call",
        )?;
    }
    for part in all(
        messages.iter().filter(|it| it["role"] == "user"),
        "/content",
    ) {
        let (kind, file) = (text(&part["type"]), &part["file"]);
        require(
            kind == "text" || kinds.contains(&kind),
            &format!("unknown variant `{kind}`"),
        )?;
        let is_valid = match kind {
            "image_url" => is_link(&part[kind]["url"]) || is_data_url(&part[kind]["url"], &IMAGES),
            "document_url" => is_link(&part[kind]) || is_data_url(&part[kind], &[PDF]),
            "file" => file["filename"].is_string() && is_data_url(&file["file_data"], &[PDF]),
            _ => part["text"].is_string(),
        };
        require(is_valid, "invalid content part")?;
    }
    Ok(())
}

pub fn responses(request: &Received) -> Verdict {
    let input = list(&request.body["input"]);
    let said = all(
        input.iter().filter(|item| item["role"] == "user"),
        "/content",
    );
    said.into_iter()
        .chain(all(input, "/output"))
        .try_for_each(|part| {
            let is_valid = match text(&part["type"]) {
                "input_image" => {
                    is_link(&part["image_url"]) || is_data_url(&part["image_url"], &IMAGES)
                }
                "input_file" if is_link(&part["file_url"]) => part["filename"].is_null(),
                "input_file" => {
                    part["filename"].is_string() && is_data_url(&part["file_data"], &[PDF])
                }
                kind => kind == "input_text",
            };
            require(is_valid, "invalid content part")
        })
}

pub fn anthropic(request: &Received) -> Verdict {
    let blocks = all(list(&request.body["messages"]), "/content");
    let in_errors = all(
        blocks.iter().copied().filter(|it| it["is_error"] == true),
        "/content",
    );
    require(
        in_errors.iter().all(|block| block["type"] == "text"),
        "all content must be type `text` if `is_error` is true",
    )?;
    for block in [all(blocks.clone(), "/content"), blocks].concat() {
        let (source, types) = match text(&block["type"]) {
            "image" => (&block["source"], &IMAGES[..]),
            "document" => (&block["source"], &[PDF][..]),
            kind => {
                require(
                    kind != "text" || block["text"] != "",
                    "text blocks must not be blank",
                )?;
                continue;
            }
        };
        if source["type"] == "url" {
            only_fields(source, "type url")?;
            require(
                !request.head.contains(":streamRawPredict "),
                "URL sources are not supported",
            )?;
        } else {
            require(
                types.contains(&text(&source["media_type"])) && is_base64(&source["data"]),
                "invalid source",
            )?;
        }
    }
    Ok(())
}

pub fn gemini(request: &Received) -> Verdict {
    let parts = all(list(&request.body["contents"]), "/parts");
    let in_results = all(parts.clone(), "/functionResponse/parts");
    require(
        in_results.is_empty() || request.head.contains("gemini-3"),
        "Multimodal function responses are not supported for this model.",
    )?;
    in_results
        .iter()
        .try_for_each(|part| only_fields(part, "inlineData"))?;
    each([parts, in_results].concat(), "/inlineData")
        .into_iter()
        .try_for_each(|blob| {
            require(
                blob["mimeType"] != "image/gif",
                "Unsupported MIME type: image/gif",
            )?;
            require(
                blob["mimeType"].is_string() && is_base64(&blob["data"]),
                "invalid inline data",
            )
        })
}

pub fn interactions(request: &Received) -> Verdict {
    let steps = list(&request.body["input"]);
    let in_results = all(steps, "/result");
    require(
        in_results.iter().all(|part| part["type"] != "document"),
        "a result holds only text and images",
    )?;
    let parts = [all(steps, "/content"), in_results].concat();
    parts
        .into_iter()
        .filter(|part| part["type"] != "text")
        .try_for_each(|part| {
            only_fields(part, "type mime_type data uri")?;
            require(
                is_base64(&part["data"]) != is_link(&part["uri"]),
                "give either data or a URI",
            )
        })
}

pub fn bedrock(request: &Received) -> Verdict {
    let mut names = HashSet::new();
    for message in list(&request.body["messages"]) {
        let blocks = list(&message["content"]);
        require(
            each(blocks, "/document").is_empty()
                || each(blocks, "/text").iter().any(|it| *it != ""),
            "A text block must be included when using documents.",
        )?;
        let blocks = [all(blocks, "/toolResult/content"), blocks.iter().collect()].concat();
        for name in each(blocks.clone(), "/document/name") {
            require(
                !text(name).contains('.'),
                "The document's name has a character that is not allowed.",
            )?;
            require(
                names.insert(name),
                "Messages can't contain duplicate document names.",
            )?;
        }
        for file in [each(blocks.clone(), "/document"), each(blocks, "/image")].concat() {
            let source = &file["source"];
            require(
                ["png", "jpeg", "gif", "webp", "pdf"].contains(&text(&file["format"])),
                "invalid format",
            )?;
            require(
                is_base64(&source["bytes"])
                    || text(&source["s3Location"]["uri"]).starts_with("s3://"),
                "invalid source",
            )?;
        }
    }
    Ok(())
}
