//! Which files each provider takes, and where in a conversation.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Wire;
use crate::message::file::{File, Format, Source};
use crate::message::{Message, Role};
use crate::provider::names;

/// One model, as far as files go.
#[derive(Clone, Copy)]
pub(in crate::provider) struct Recipient<'a> {
    pub wire: Wire,
    /// The prefix that selected its provider.
    pub prefix: &'a str,
    pub model: &'a str,
}

impl Recipient<'_> {
    /// Refuses the first file that is known not to be taken. Whether a model can see is for its server
    /// to say.
    pub fn check(self, messages: &[Message]) -> Result<(), String> {
        for (number, message) in (1..).zip(messages) {
            for file in message.files() {
                if let Some(reason) = self.objection(message.role(), file) {
                    return Err(format!(
                        "the file in message {number} ({file}) cannot be sent: {reason}"
                    ));
                }
            }
        }
        Ok(())
    }

    fn objection(self, role: Role, file: &File) -> Option<&'static str> {
        use Wire::*;
        let scheme = file.url().and_then(|url| Some(url.split_once("://")?.0));
        let is_ollama = matches!(self.prefix, "ollama" | "ollama_cloud");
        let takes_pdf_urls = matches!(self.prefix, "mistral" | "open_router");
        Some(match (self.wire, file.format, scheme) {
            _ if !matches!(role, Role::User | Role::Tool) => {
                "only a user's message or a tool's result may hold a file"
            }
            _ if self.is_text_only() => "this model takes no images or PDFs",
            (_, Format::Pdf, _)
                if is_ollama || matches!(self.prefix, "deepseek" | "groq" | "xai") =>
            {
                "this provider takes no PDFs"
            }
            (Gemini | VertexGemini, Format::Gif, _) => "this provider takes no GIF images",
            (Bedrock, format, _)
                if format != Format::Pdf
                    && role == Role::Tool
                    && !names::is_claude_or_nova(self.model) =>
            {
                "at Bedrock, only Claude and Nova take an image from a tool"
            }
            (_, _, None) | (Bedrock, _, Some("s3")) => return None,
            (Gemini | VertexGemini | Interactions, _, Some("gs")) => return None,
            (wire, format, Some("http" | "https"))
                if !is_ollama
                    && !matches!(wire, Bedrock | VertexClaude)
                    && (wire != Chat || format != Format::Pdf || takes_pdf_urls) =>
            {
                return None;
            }
            _ => "this provider does not fetch such a URL, so give the file's bytes",
        })
    }

    fn is_text_only(self) -> bool {
        self.wire == Wire::Cohere || (self.prefix, self.model) == ("deepseek", "deepseek-v4-pro")
    }

    /// Whether the files of this result go inside it. If not, they follow in a user's message.
    pub fn takes_within(self, result: &Message) -> bool {
        let mut files = result.files().iter();
        match self.wire {
            Wire::Chat | Wire::Cohere => false,
            Wire::Responses => true,
            // Claude refuses all but text in an error.
            Wire::Anthropic | Wire::VertexClaude | Wire::Bedrock => !result.is_error(),
            Wire::Gemini | Wire::VertexGemini => {
                names::is_new_gemini(self.model) && files.all(|file| file.url().is_none())
            }
            Wire::Interactions => {
                names::is_new_gemini(self.model) && files.all(|file| file.format != Format::Pdf)
            }
        }
    }
}

pub(super) fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The file's URL, or its content as a `data:` URL.
pub(super) fn as_url(file: &File) -> Cow<'_, str> {
    match &file.source {
        Source::Url(url) => Cow::Borrowed(url),
        Source::Bytes(bytes) => {
            let mut url = format!("data:{};base64,", file.media_type());
            BASE64_STANDARD.encode_string(bytes, &mut url);
            url.into()
        }
    }
}

/// OpenAI wants a name for each PDF.
pub(super) const PDF_NAME: &str = "document.pdf";
