//! The rules that hold wherever the documents are kept.

mod documents;
mod meaning;
mod namespaces;
mod words;

pub use meaning::Counting;

macro_rules! contract {
    ($($group:ident: $($rule:ident),+;)+) => {$($(
        mod $rule {
            use graph_memory::Memory;

            use super::$group::$rule as rule;
            use crate::postgres::open;

            #[tokio::test]
            async fn in_memory() {
                rule(Memory::new()).await;
            }

            #[tokio::test]
            async fn on_sqlite() {
                let folder = tempfile::tempdir().unwrap();
                rule(Memory::sqlite(folder.path().join("memory.db")).await.unwrap()).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn on_postgres() {
                rule(open("GRAPH_POSTGRES_URL").await).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn behind_pgbouncer() {
                rule(open("GRAPH_PGBOUNCER_URL").await).await;
            }
        }
    )+)+};
}

contract! {
    documents:
        values_come_back_exactly, a_put_replaces_and_a_delete_removes, limits_are_errors,
        the_largest_document_is_found, expired_documents_are_unseen, filters_compare_fields,
        writers_do_not_clash;
    namespaces:
        no_namespace_matches_another, a_search_covers_the_namespaces_below, namespaces_are_listed,
        a_partition_is_a_memory_of_its_own;
    words:
        the_best_matches_come_first, punctuation_is_not_syntax, any_script_is_found,
        only_chosen_fields_are_searched, common_words_hide_no_better_match;
    meaning:
        the_nearest_come_first, a_new_model_needs_a_reindex, a_reindex_goes_on_after_a_failure,
        a_faulty_embedder_stores_nothing, a_long_text_is_embedded_whole;
}
