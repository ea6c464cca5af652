//! The statements of a search. Each walks one index in its order, and stops when its page is full.

use super::{Cell, Row, number};
use crate::catalog::{Query, Sort, ThreadStatus};

/// The most rows that are read at once.
pub(super) const PAGE: usize = 500;

pub(super) fn status(status: Option<ThreadStatus>) -> Cell {
    let name = status.map_or("", |status| match status {
        ThreadStatus::Idle => "idle",
        ThreadStatus::Busy => "busy",
        ThreadStatus::Interrupted => "interrupted",
        ThreadStatus::Error => "error",
    });
    Cell::Text(name.into())
}

#[derive(Default)]
struct Params(Row);

impl Params {
    fn add(&mut self, value: Cell) -> String {
        self.0.push(value);
        format!("${}", self.0.len())
    }
}

/// A test that is written as an expression, such as `graph || ''`, cannot lure the planner to an index in
/// another order.
fn filter(query: &Query, params: &mut Params) -> String {
    let mut sql = format!(
        "owner = {}",
        params.add(Cell::Text(query.owner.as_str().into()))
    );
    if query.status.is_some() {
        sql += &format!(" AND status = {}", params.add(status(query.status)));
    }
    let graphs = Vec::from_iter(
        query
            .graphs
            .iter()
            .map(|graph| params.add(Cell::Text(graph.clone()))),
    );
    sql += &match &graphs[..] {
        [] => " AND 1 = 0".into(),
        [only]
            if query
                .status
                .is_none_or(|status| status == ThreadStatus::Idle) =>
        {
            format!(" AND graph = {only}")
        }
        _ => format!(" AND graph || '' IN ({})", graphs.join(", ")),
    };
    for (column, range) in [("created", &query.created), ("updated", &query.updated)] {
        if *range != (0..=i64::MAX) {
            let (start, end) = (
                params.add(number(*range.start())),
                params.add(number(*range.end())),
            );
            sql += &format!(" AND {column} BETWEEN {start} AND {end}");
        }
    }
    sql
}

/// Selects the columns that are sorted by, and then the body. `after` is those columns of the last row read.
pub(super) fn page(table: &str, query: &Query, after: Option<Row>, limit: usize) -> (String, Row) {
    let mut params = Params::default();
    let mut filter = filter(query, &mut params);
    let sorted: &[_] = match query.sort {
        Sort::Id => &["grp"],
        Sort::Created => &["created", "grp"],
        Sort::Updated => &["updated", "grp"],
    };
    let (columns, (beyond, direction)) = (
        sorted.join(", "),
        if query.ascending {
            (">", "ASC")
        } else {
            ("<", "DESC")
        },
    );
    if let Some(after) = after {
        let after = Vec::from_iter(after.into_iter().map(|value| params.add(value)));
        filter += &format!(" AND ({columns}) {beyond} ({})", after.join(", "));
    }
    let order =
        Vec::from_iter(sorted.iter().map(|column| format!("{column} {direction}"))).join(", ");
    (
        format!(
            "SELECT {columns}, body FROM {table} WHERE {filter} ORDER BY {order} LIMIT {limit}"
        ),
        params.0,
    )
}

pub(super) fn count(table: &str, query: &Query) -> (String, Row) {
    let mut params = Params::default();
    (
        format!(
            "SELECT count(*) FROM {table} WHERE {}",
            filter(query, &mut params)
        ),
        params.0,
    )
}
