//! The server, through its router and through real clients.

mod studio;
mod studio_graphs;

mod answers;
mod client;
mod graphs;
mod guards;
mod limits;
mod outside;
mod restarts;
mod stores;
mod streams;
