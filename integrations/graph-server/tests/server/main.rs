//! The server, through its router and through real clients.

mod answers;
mod client;
mod graphs;
mod guards;
mod limits;
mod outside;
mod restarts;
mod stores;
mod streams;

mod chat_client;
mod chat_graphs;
mod chat_messages;
mod chat_origins;
mod chat_streams;
mod chat_threads;
mod clients;
