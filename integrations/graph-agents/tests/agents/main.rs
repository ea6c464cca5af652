//! Everything that needs no real model. Each server here is a mock on the loopback interface.

mod crashes;
mod dialects;
mod extract;
mod failures;
mod keys;
mod messages;
mod mock;
mod nodes;
mod protocols;
mod recording;
mod runs;
mod schemas;
mod stored;
mod support;
mod teams;
mod tls;
mod tools;
