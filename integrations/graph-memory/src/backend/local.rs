//! Documents in the process's own memory.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use graph_runtime::async_trait;

use super::{Backend, Entry, Match, Micros, Result, Scope, Stored, Wanted};
use crate::{embedder::Vector, lock, namespace::Address};

#[derive(Default)]
pub(crate) struct Local(Mutex<Tables>);

/// An address that the indexes share.
type Key = Arc<Address>;

#[derive(Default)]
struct Tables {
    rows: BTreeMap<Key, Row>,
    /// The documents that have each term. They are in order, so those of a namespace are one range.
    by_term: HashMap<String, BTreeSet<Key>>,
    by_expiry: BTreeSet<(Micros, Key)>,
}

struct Row {
    entry: Entry,
    created: Micros,
    updated: Micros,
    expires: Micros,
}

impl Row {
    fn is_in(&self, scope: &Scope) -> bool {
        self.expires > scope.now && scope.filter.accepts(&self.entry.json)
    }

    fn vector_in(&self, space: &str) -> Option<&Vector> {
        (self.entry.vector.as_ref()).filter(|vector| vector.space == space)
    }
}

fn range(scope: &Scope) -> std::ops::Range<Address> {
    Address(scope.start.clone())..Address(scope.end.clone())
}

impl Tables {
    fn insert(&mut self, row: Row) {
        let key = Arc::new(row.entry.address.clone());
        for term in row.entry.terms.split_ascii_whitespace() {
            let keys = self.by_term.entry(term.to_owned()).or_default();
            keys.insert(key.clone());
        }
        self.by_expiry.insert((row.expires, key.clone()));
        self.rows.insert(key, row);
    }

    fn remove(&mut self, address: &Address) -> Option<Row> {
        let (key, row) = self.rows.remove_entry(address)?;
        for term in row.entry.terms.split_ascii_whitespace() {
            if let Some(keys) = self.by_term.get_mut(term) {
                keys.remove(address);
                if keys.is_empty() {
                    self.by_term.remove(term);
                }
            }
        }
        self.by_expiry.remove(&(row.expires, key));
        Some(row)
    }

    fn rows_in<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a Row> {
        let rows = self.rows.range(range(scope)).map(|(_, row)| row);
        rows.filter(|row| row.is_in(scope))
    }

    /// The first `limit` rows that have every term.
    fn rows_with(&self, scope: &Scope, terms: &[&str], limit: usize) -> Vec<&Row> {
        let sets = terms.iter().map(|&term| self.by_term.get(term));
        let sets: Vec<_> = sets.collect::<Option<_>>().unwrap_or_default();
        let smallest = sets.iter().min_by_key(|keys| keys.len());
        let keys = smallest.iter().flat_map(|keys| keys.range(range(scope)));
        keys.filter(|&key| sets.iter().all(|keys| keys.contains(key)))
            .filter_map(|key| self.rows.get(key).filter(|row| row.is_in(scope)))
            .take(limit)
            .collect()
    }
}

#[async_trait]
impl Backend for Local {
    async fn put(&self, entries: Vec<Entry>, now: Micros) -> Result<()> {
        let mut tables = lock(&self.0);
        for entry in entries {
            let old = tables.remove(&entry.address);
            tables.insert(Row {
                created: (old.filter(|old| old.expires > now)).map_or(now, |old| old.created),
                updated: now,
                expires: entry.expires(now),
                entry,
            });
        }
        Ok(())
    }

    async fn delete(&self, address: Address) -> Result<()> {
        lock(&self.0).remove(&address);
        Ok(())
    }

    async fn refresh(&self, address: Address, now: Micros) -> Result<bool> {
        let mut tables = lock(&self.0);
        let Some(mut row) = tables.remove(&address).filter(|row| row.expires > now) else {
            return Ok(false);
        };
        row.expires = row.entry.expires(now);
        tables.insert(row);
        Ok(true)
    }

    async fn sweep(&self, now: Micros, limit: usize) -> Result<usize> {
        let mut tables = lock(&self.0);
        let expired = (tables.by_expiry.iter()).take_while(|(expires, _)| *expires <= now);
        let keys: Vec<_> = expired.take(limit).map(|(_, key)| key.clone()).collect();
        Ok(keys.iter().filter_map(|key| tables.remove(key)).count())
    }

    async fn load(&self, addresses: Vec<Address>) -> Result<Vec<Stored>> {
        let tables = lock(&self.0);
        let load = |address| {
            let row = tables.rows.get(&address)?;
            Some(Stored {
                address,
                json: row.entry.json.clone(),
                created: row.created,
                updated: row.updated,
                expires: row.expires,
            })
        };
        Ok(addresses.into_iter().filter_map(load).collect())
    }

    async fn list(&self, scope: &Scope, offset: usize, limit: usize) -> Result<Vec<Address>> {
        let tables = lock(&self.0);
        let rows = tables.rows_in(scope).skip(offset).take(limit);
        Ok(rows.map(|row| row.entry.address.clone()).collect())
    }

    async fn matches(&self, scope: &Scope, wanted: Wanted<'_>, limit: usize) -> Result<Vec<Match>> {
        let groups = match wanted {
            Wanted::Any(terms) => terms.chunks(1).collect(),
            Wanted::All(terms) => vec![terms],
        };
        let tables = lock(&self.0);
        let mut seen = BTreeSet::new();
        let rows = (groups.into_iter()).flat_map(|terms| tables.rows_with(scope, terms, limit));
        let rows = rows.filter(|&row| seen.insert(&row.entry.address));
        let found = |row: &Row| Match {
            address: row.entry.address.clone(),
            updated: row.updated,
            terms: row.entry.terms.clone(),
        };
        Ok(rows.take(limit).map(found).collect())
    }

    async fn nearest(
        &self,
        scope: &Scope,
        query: Vector,
        _: usize,
    ) -> Result<Option<Vec<(Address, f32)>>> {
        let tables = lock(&self.0);
        let scored = |row: &Row| {
            let numbers = row.vector_in(&query.space)?.numbers.iter().copied();
            Some((row.entry.address.clone(), query.cosine(numbers)))
        };
        let rows = tables.rows_in(scope);
        Ok((rows.filter(|row| !row.entry.text.is_empty()).map(scored)).collect())
    }

    async fn stale(
        &self,
        scope: &Scope,
        space: &str,
        limit: usize,
    ) -> Result<Vec<(Address, String)>> {
        let tables = lock(&self.0);
        let is_stale = |row: &&Row| !row.entry.text.is_empty() && row.vector_in(space).is_none();
        let rows = tables.rows_in(scope).filter(is_stale).take(limit);
        Ok((rows.map(|row| (row.entry.address.clone(), row.entry.text.clone()))).collect())
    }

    async fn set_vectors(&self, vectors: Vec<((Address, String), Vector)>) -> Result<()> {
        let mut tables = lock(&self.0);
        for ((address, text), vector) in vectors {
            if let Some(row) = tables.rows.get_mut(&address)
                && row.entry.text == text
            {
                row.entry.vector = Some(vector);
            }
        }
        Ok(())
    }
}
