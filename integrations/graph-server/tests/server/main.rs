//! The server, through its router and through real clients.

mod studio;
mod studio_graphs;

mod answers;
mod catalog;
mod client;
mod company;
mod crons;
mod faults;
mod fields;
mod fleet;
mod graphs;
mod guards;
mod limits;
mod outside;
mod queue;
mod restarts;
mod several;
mod stores;
mod streams;
mod tenants;
mod timers;

mod chat_client;
mod chat_graphs;
mod chat_messages;
mod chat_origins;
mod chat_provider;
mod chat_streams;
mod chat_threads;
mod clients;
