//! A server's result as a tool's output.

use base64::prelude::{BASE64_STANDARD, Engine};
use graph_agents::{File, ToolOutput};
use graph_runtime::BoxError;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

enum Piece {
    Text(String),
    File(File),
}

/// The error is the server's own report that the tool failed, which can only be text.
pub(crate) fn output(result: CallToolResult) -> Result<ToolOutput, String> {
    let is_error = result.is_error == Some(true);
    let (mut lines, mut files) = (Vec::new(), Vec::new());
    for block in result.content {
        match piece(block) {
            Piece::Text(text) => lines.push(text),
            Piece::File(file) if is_error => lines.push(format!("[{file}, left out]")),
            Piece::File(file) => files.push(file),
        }
    }
    // Some servers give only data, and the model would then learn nothing.
    if lines.is_empty() {
        lines.extend(result.structured_content.iter().map(ToString::to_string));
    }
    let text = lines.join("\n");
    match is_error {
        true if text.is_empty() => Err("the tool failed, and gave no reason".to_owned()),
        true => Err(text),
        false => {
            let output = files
                .into_iter()
                .fold(ToolOutput::new(text), ToolOutput::with_file);
            Ok(result
                .structured_content
                .into_iter()
                .fold(output, ToolOutput::with_artifact))
        }
    }
}

fn piece(block: ContentBlock) -> Piece {
    let unknown = || left_out("content", "its kind is not known");
    match block {
        ContentBlock::Text(text) => Piece::Text(text.text),
        ContentBlock::Image(image) => file(&image.mime_type, &image.data),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type, "a result cannot hold audio"),
        ContentBlock::ResourceLink(link) => {
            let about = link
                .description
                .map(|text| format!(" {text}"))
                .unwrap_or_default();
            Piece::Text(format!("[{}]({}){about}", link.name, link.uri))
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                Piece::Text(format!("[{uri}]\n{text}"))
            }
            ResourceContents::BlobResourceContents { uri, blob, .. } => file(&uri, &blob),
            _ => unknown(),
        },
        _ => unknown(),
    }
}

/// The tool has run by now, so a file that is of no use must not cost the model the rest of the result.
fn file(label: &str, base64: &str) -> Piece {
    let read = || -> Result<_, BoxError> {
        // Some encoders break their output into lines.
        let bytes = BASE64_STANDARD.decode(base64.replace(['\r', '\n'], ""));
        Ok(File::from_bytes(
            bytes.map_err(|_| "the file is not Base64")?,
        )?)
    };
    read().map_or_else(|error| left_out(label, &error.to_string()), Piece::File)
}

fn left_out(label: &str, reason: &str) -> Piece {
    Piece::Text(format!("[{label}, left out: {reason}]"))
}
