//! Documents in PostgreSQL, with a text search index of their terms. Each call is one statement.

mod fields;
mod schema;

use graph_postgres::{
    __private::{Database, FromSql, Param, Row, ToSql, Type},
    PostgresStore,
};
use graph_runtime::{async_trait, store::StoreError};
use tokio::sync::OnceCell;

use super::{Backend, Entry, Match, Micros, Result, Scope, Stored, Wanted, sql::int};
use crate::{embedder::Vector, namespace::Address};

/// The store's settings hold the planner to primary keys, and a text index needs a bitmap scan.
const BITMAP_SCAN: &str = "SET LOCAL enable_bitmapscan = on; SET LOCAL enable_indexscan = off;
                           SET LOCAL max_parallel_workers_per_gather = 0;";

pub(crate) struct Postgres {
    db: Database,
    pgvector: OnceCell<String>,
}

fn param(value: impl ToSql + Send + Sync + 'static, kind: Type) -> Param {
    (Box::new(value), kind)
}

/// One parameter that holds a part of each item.
fn array<I, T: ToSql + Send + Sync + 'static>(
    items: &[I],
    kind: Type,
    part: impl Fn(&I) -> T,
) -> Param {
    param(Vec::from_iter(items.iter().map(part)), kind)
}

fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T> {
    (row.try_get(index)).map_err(|error| StoreError::Corrupt(error.into()))
}

fn address(row: &Row) -> Result<Address> {
    column(row, 0).map(Address)
}

/// A vector as text, since an array of arrays can have no gaps.
fn literal(vector: &Vector) -> String {
    let numbers = Vec::from_iter(vector.numbers.iter().map(|x| format!("{x:e}")));
    format!("{{{}}}", numbers.join(","))
}

impl Postgres {
    pub async fn open(store: &PostgresStore) -> Result<Self> {
        let db = Database::beside(store)?;
        schema::prepare(&db).await?;
        let pgvector = OnceCell::new();
        Ok(Self { db, pgvector })
    }

    /// Selects from the scope's rows. `rest` goes on from a `WHERE`, and `more` are `$5` and on.
    async fn select(
        &self,
        scope: &Scope,
        plan: Plan,
        [columns, rest]: [&str; 2],
        more: impl IntoIterator<Item = Param>,
    ) -> Result<Vec<Row>> {
        let (settings, range) = match plan {
            Plan::ByAddress => ("", "address >= $1 AND address < $2"),
            // The planner cannot use the primary key for this, so it must use the text index.
            Plan::ByTerms => (
                BITMAP_SCAN,
                "coalesce(address >= $1 AND address < $2, false)",
            ),
        };
        let sql = format!(
            "SELECT {columns} FROM graph_memory_documents
             WHERE {range} AND expires > $3 AND {} {rest}",
            fields::PASSES
        );
        let mut params = vec![
            param(scope.start.clone(), Type::BYTEA),
            param(scope.end.clone(), Type::BYTEA),
            param(scope.now, Type::INT8),
            param(fields::conditions(&scope.filter), Type::TEXT),
        ];
        params.extend(more);
        self.db.query(settings, &sql, params).await
    }
}

/// The index that a statement goes through.
enum Plan {
    ByAddress,
    ByTerms,
}

#[async_trait]
impl Backend for Postgres {
    async fn put(&self, entries: Vec<Entry>, now: Micros) -> Result<()> {
        let sql = "
            INSERT INTO graph_memory_documents AS kept
            SELECT address, $1, $1, expires, ttl, terms, space, vector::real[], text, body, fields::jsonb
            FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10)
                 AS entry (address, expires, ttl, terms, space, vector, text, body, fields)
            ON CONFLICT (address) DO UPDATE SET
                created = CASE WHEN kept.expires > $1 THEN kept.created ELSE $1 END, updated = $1,
                expires = excluded.expires, ttl = excluded.ttl, terms = excluded.terms,
                space = excluded.space, vector = excluded.vector, text = excluded.text,
                json = excluded.json, fields = excluded.fields";
        let texts = |part: fn(&Entry) -> Option<String>| array(&entries, Type::TEXT_ARRAY, part);
        let params = vec![
            param(now, Type::INT8),
            array(&entries, Type::BYTEA_ARRAY, |entry| entry.address.0.clone()),
            array(&entries, Type::INT8_ARRAY, |entry| entry.expires(now)),
            array(&entries, Type::INT8_ARRAY, |entry| entry.ttl),
            texts(|entry| Some(entry.terms.clone())),
            texts(|entry| Some(entry.vector.as_ref()?.space.clone())),
            texts(|entry| entry.vector.as_ref().map(literal)),
            texts(|entry| Some(entry.text.clone())),
            texts(|entry| Some(entry.json.clone())),
            texts(|entry| Some(fields::of(&entry.json))),
        ];
        self.db.query("", sql, params).await.map(drop)
    }

    async fn delete(&self, address: Address) -> Result<()> {
        let sql = "DELETE FROM graph_memory_documents WHERE address = $1";
        let params = vec![param(address.0, Type::BYTEA)];
        self.db.query("", sql, params).await.map(drop)
    }

    async fn refresh(&self, address: Address, now: Micros) -> Result<bool> {
        let sql = "UPDATE graph_memory_documents SET expires = coalesce($2 + ttl, expires)
                   WHERE address = $1 AND expires > $2 RETURNING true";
        let params = vec![param(address.0, Type::BYTEA), param(now, Type::INT8)];
        Ok(!self.db.query("", sql, params).await?.is_empty())
    }

    async fn sweep(&self, now: Micros, limit: usize) -> Result<usize> {
        let sql = "DELETE FROM graph_memory_documents WHERE address = ANY (ARRAY(
                       SELECT address FROM graph_memory_documents WHERE ttl IS NOT NULL AND expires <= $1
                       LIMIT $2 FOR UPDATE SKIP LOCKED))
                   RETURNING true";
        let params = vec![param(now, Type::INT8), param(int(limit), Type::INT8)];
        Ok(self.db.query("", sql, params).await?.len())
    }

    async fn load(&self, addresses: Vec<Address>) -> Result<Vec<Stored>> {
        let sql = "SELECT address, document.json, created, updated, expires
                   FROM graph_memory_documents AS document WHERE address = ANY ($1)";
        let params = vec![array(&addresses, Type::BYTEA_ARRAY, |a| a.0.clone())];
        let stored = |row: &Row| {
            Ok(Stored {
                address: address(row)?,
                json: column(row, 1)?,
                created: column(row, 2)?,
                updated: column(row, 3)?,
                expires: column(row, 4)?,
            })
        };
        let rows = self.db.query("", sql, params).await?;
        rows.iter().map(stored).collect()
    }

    async fn list(&self, scope: &Scope, offset: usize, limit: usize) -> Result<Vec<Address>> {
        let sql = ["address", "ORDER BY address OFFSET $5 LIMIT $6"];
        let page = [offset, limit].map(|number| param(int(number), Type::INT8));
        let rows = self.select(scope, Plan::ByAddress, sql, page).await?;
        rows.iter().map(address).collect()
    }

    async fn matches(&self, scope: &Scope, wanted: Wanted<'_>, limit: usize) -> Result<Vec<Match>> {
        let words = match wanted {
            Wanted::Any(terms) => terms.join("' | '"),
            Wanted::All(terms) => terms.join("' & '"),
        };
        let query = match &scope.term {
            Some(term) => format!("'{term}' & ('{words}')"),
            None => format!("'{words}'"),
        };
        let sql = [
            "address, updated, terms",
            "AND array_to_tsvector(string_to_array(terms, ' ')) @@ $5::tsquery LIMIT $6",
        ];
        let params = [param(query, Type::TEXT), param(int(limit), Type::INT8)];
        let found = |row: &Row| {
            Ok(Match {
                address: address(row)?,
                updated: column(row, 1)?,
                terms: column(row, 2)?,
            })
        };
        let rows = self.select(scope, Plan::ByTerms, sql, params).await?;
        rows.iter().map(found).collect()
    }

    async fn nearest(
        &self,
        scope: &Scope,
        query: Vector,
        limit: usize,
    ) -> Result<Option<Vec<(Address, f32)>>> {
        let pgvector = (self.pgvector.get_or_try_init(|| schema::pgvector(&self.db))).await?;
        let columns = format!(
            "address, CASE WHEN space = $5 THEN
                 {pgvector}.inner_product(vector::{pgvector}.vector, $6::{pgvector}.vector)::real
             END AS cosine"
        );
        let rest = "AND terms <> '' ORDER BY cosine DESC NULLS FIRST, address LIMIT $7";
        let params = [
            param(query.space, Type::TEXT),
            param(query.numbers, Type::FLOAT4_ARRAY),
            param(int(limit), Type::INT8),
        ];
        let rows = (self.select(scope, Plan::ByAddress, [&columns, rest], params)).await?;
        let scored = |row: &Row| Ok(Some(address(row)?).zip(column::<Option<f32>>(row, 1)?));
        rows.iter().map(scored).collect()
    }

    async fn stale(
        &self,
        scope: &Scope,
        space: &str,
        limit: usize,
    ) -> Result<Vec<(Address, String)>> {
        let rest = "AND terms <> '' AND space IS DISTINCT FROM $5 ORDER BY address LIMIT $6";
        let params = [
            param(space.to_owned(), Type::TEXT),
            param(int(limit), Type::INT8),
        ];
        let rows = (self.select(scope, Plan::ByAddress, ["address, text", rest], params)).await?;
        (rows.iter().map(|row| Ok((address(row)?, column(row, 1)?)))).collect()
    }

    async fn set_vectors(&self, vectors: Vec<((Address, String), Vector)>) -> Result<()> {
        let sql = "UPDATE graph_memory_documents AS kept SET space = made.space, vector = made.vector::real[]
                   FROM unnest($1, $2, $3, $4) AS made (address, text, space, vector)
                   WHERE kept.address = made.address AND kept.text = made.text";
        let params = vec![
            array(&vectors, Type::BYTEA_ARRAY, |((at, _), _)| at.0.clone()),
            array(&vectors, Type::TEXT_ARRAY, |((_, text), _)| text.clone()),
            array(&vectors, Type::TEXT_ARRAY, |(_, made)| made.space.clone()),
            array(&vectors, Type::TEXT_ARRAY, |(_, made)| literal(made)),
        ];
        self.db.query("", sql, params).await.map(drop)
    }
}
