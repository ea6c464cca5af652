//! Images and PDFs in messages.
