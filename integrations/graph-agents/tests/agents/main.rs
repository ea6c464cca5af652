//! Everything that needs no real model. Each server here is a mock on the loopback interface.

mod calls;
mod crashes;
mod dialects;
mod extract;
mod failures;
mod keys;
mod messages;
mod mock;
mod nodes;
mod protocols;
mod quirks;
mod reasoning;
mod recording;
mod runs;
mod schemas;
mod settings;
mod stored;
mod streams;
mod support;
mod teams;
mod tls;
mod tools;
mod vendors;
