//! Runs on a schedule.

use serde_json::{Value, json};

use crate::company::{Base, identify, on_catalogs, until, with};

on_catalogs!([store, sqlite, postgres] each_time_gets_one_run_among_several_servers);

fn cron(schedule: &str) -> Value {
    json!({ "assistant_id": "signer", "input": {}, "schedule": schedule })
}

async fn each_time_gets_one_run_among_several_servers(base: Base) {
    let (first, second, _third) = tokio::join!(
        base.serve_tenants(),
        base.serve_tenants(),
        base.serve_tenants()
    );
    let ann = async |method, path: &str, body| second.ok_as("ann", method, path, body).await;
    ann("POST", "/threads", json!({ "thread_id": "t" })).await;
    let each_second = with(
        cron("* * * * * *"),
        json!({ "context": { "tone": "warm" }, "metadata": { "by": "ann" } }),
    );
    let created = first
        .ok_as("ann", "POST", "/threads/t/runs/crons", each_second.clone())
        .await;
    ann(
        "POST",
        "/runs/crons",
        with(each_second, json!({ "on_run_completed": "keep" })),
    )
    .await;
    let runs = async || {
        ann("GET", "/threads/t/runs?status=success", Value::Null)
            .await
            .as_array()
            .unwrap()
            .clone()
    };
    until(async || {
        runs().await.len() >= 3
            && ann("POST", "/threads/count", json!({})).await.as_u64() >= Some(3)
    })
    .await;
    let path = format!("/runs/crons/{}", created["cron_id"].as_str().unwrap());
    assert_eq!(
        ann("PATCH", &path, json!({ "enabled": false })).await["enabled"],
        false
    );
    until(async || ann("GET", "/threads/t", Value::Null).await["status"] == "idle").await;

    // A run's id begins with the time that it is for.
    let (runs, log) = (
        runs().await,
        ann("GET", "/threads/t", Value::Null).await["values"]["log"].take(),
    );
    let times = std::collections::BTreeSet::from_iter(
        runs.iter()
            .map(|run| run["run_id"].as_str().unwrap()[..13].to_owned()),
    );
    assert_eq!(
        (times.len(), log),
        (runs.len(), json!(vec!["ann warm"; runs.len()]))
    );
    assert_eq!(
        runs[0]["metadata"],
        json!({ "by": "ann", "cron_id": created["cron_id"] })
    );
}

#[tokio::test]
async fn the_next_time_follows_the_time_zone_and_the_end() {
    let client = Base::Store(Default::default()).serve().await;
    for (schedule, zone, utc) in [
        ("30 9 15 1 *", "UTC", "-01-15T09:30:00.000000Z"),
        ("30 9 15 1 *", "America/New_York", "-01-15T14:30:00.000000Z"),
        ("30 9 15 7 *", "America/New_York", "-07-15T13:30:00.000000Z"),
        ("0 0 1 JAN *", "Asia/Kathmandu", "-12-31T18:15:00.000000Z"),
    ] {
        let created = client
            .ok(
                "POST",
                "/runs/crons",
                with(cron(schedule), json!({ "timezone": zone })),
            )
            .await;
        assert_eq!(created["next_run_date"].as_str().unwrap()[4..], *utc);
    }
    let ended = client
        .ok(
            "POST",
            "/runs/crons",
            with(
                cron("0 0 1 1 *"),
                json!({ "end_time": "2020-01-01T00:00:00+02:00" }),
            ),
        )
        .await;
    assert_eq!(
        (&ended["end_time"], &ended["next_run_date"]),
        (&json!("2019-12-31T22:00:00.000000Z"), &Value::Null)
    );
    let path = format!("/runs/crons/{}", ended["cron_id"].as_str().unwrap());
    assert!(
        client.ok("PATCH", &path, json!({ "end_time": null })).await["next_run_date"].is_string()
    );
}

#[tokio::test]
async fn a_cron_that_could_never_run_is_refused() {
    let client = Base::Store(Default::default()).serve().await;
    for (change, status, words) in [
        (json!({ "schedule": "every day" }), 422, "`schedule`"),
        (json!({ "schedule": null }), 422, "`schedule`"),
        (json!({ "timezone": "Mars/Olympus" }), 422, "`timezone`"),
        (json!({ "input": { "wait": "long" } }), 422, "`wait`"),
        (json!({ "input": null }), 422, "`input`"),
        (json!({ "webhook": "/hook" }), 422, "not supported"),
        (json!({ "assistant_id": "nobody" }), 404, "nobody"),
    ] {
        let (actual, problem) = client
            .post("/runs/crons", &with(cron("* * * * *"), change))
            .await;
        assert!(
            actual == status && problem["detail"].as_str().unwrap().contains(words),
            "{actual} {problem}"
        );
    }
    assert_eq!(client.ok("POST", "/runs/crons/count", json!({})).await, 0);
}

#[tokio::test]
async fn a_cron_goes_with_its_thread() {
    let client = Base::Store(Default::default()).serve().await;
    client
        .ok("POST", "/threads", json!({ "thread_id": "t" }))
        .await;
    client
        .ok("POST", "/threads/t/runs/crons", cron("* * * * * *"))
        .await;
    until(async || {
        client
            .call_as("", "DELETE", "/threads/t", Value::Null)
            .await
            .0
            == 204
    })
    .await;
    until(async || client.ok("POST", "/runs/crons/count", json!({})).await == 0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and Python with langgraph-sdk and pytest"]
async fn the_python_sdk_has_crons_and_the_store() {
    let Base::Postgres(store) = Base::postgres().await else {
        unreachable!()
    };
    let memory = graph_memory::Memory::postgres(&store).await.unwrap();
    let server = Base::Postgres(store)
        .builder()
        .memory(memory)
        .identify(identify)
        .listen(0)
        .await
        .unwrap();
    let url = format!("http://{}", server.address());
    tokio::spawn(server.serve_until(std::future::pending::<()>()));
    crate::outside::pass(
        url,
        "python3",
        &[
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "tests/company",
        ],
    )
    .await;
}
