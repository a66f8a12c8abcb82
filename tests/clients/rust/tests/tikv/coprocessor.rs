//! Every coprocessor function under every filter, against results worked out here.

use serde_json::{Value, json};
use tikv_client::{RawClient, Result};

use crate::model::{self, HOUR_MS, Record};
use crate::query::{integer, query};
use crate::support::*;

/// Runs `check` for each filter, with the records that it must let through.
async fn under_every_filter(
    check: impl AsyncFn(&RawClient, Value, Vec<&Record>) -> Result<()>,
) -> Result<()> {
    let client = fresh_client().await?;
    let records = model::load(&client).await?;
    for (filter, admits) in model::filters() {
        let admitted: Vec<&Record> = records.iter().filter(|record| admits(record)).collect();
        assert!(!admitted.is_empty(), "no record exercises {filter}");
        check(&client, filter, admitted).await?;
    }
    Ok(())
}

fn total(records: &[&Record], measure: impl Fn(&Record) -> usize) -> i64 {
    records.iter().map(|record| measure(record) as i64).sum()
}

#[tokio::test]
async fn count_and_bytes() -> Result<()> {
    under_every_filter(async |client, filter, records| {
        let count = query(client, "count", [..], &filter).await?;
        assert_eq!(count.total("/count"), total(&records, |_| 1), "{filter}");
        let sizes = query(client, "bytes", [..], &filter).await?;
        assert_eq!(sizes.total("/key_bytes"), total(&records, |r| r.key.len()), "{filter}");
        assert_eq!(sizes.total("/value_bytes"), total(&records, |r| r.value.len()), "{filter}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn expiry() -> Result<()> {
    under_every_filter(async |client, mut filter, records| {
        filter["bounds_ms"] = json!([HOUR_MS, 72 * HOUR_MS]);
        let replies = query(client, "expiry", [..], &filter).await?;
        for (bucket, ttls) in [
            ("/permanent", 0..1),
            ("/buckets/0", 1..HOUR),
            ("/buckets/1", HOUR..72 * HOUR),
            ("/buckets/2", 72 * HOUR..u64::MAX),
        ] {
            let inside: Vec<_> =
                records.iter().copied().filter(|r| ttls.contains(&r.ttl)).collect();
            assert_eq!(
                ["keys", "bytes"].map(|field| replies.total(&format!("{bucket}/{field}"))),
                [total(&inside, |_| 1), total(&inside, |r| r.key.len() + r.value.len())],
                "{bucket} of {filter}"
            );
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn filter() -> Result<()> {
    under_every_filter(async |client, filter, records| {
        let replies = query(client, "filter", [..], &filter).await?;
        let (keys, values): (Vec<_>, Vec<_>) =
            records.iter().map(|r| (r.key.clone(), r.value.clone())).unzip();
        assert_eq!(replies.column("key"), keys, "{filter}");
        assert_eq!(replies.column("value"), values, "{filter}");
        for (row, record) in replies.rows().zip(records) {
            match (row.get("ttl_ms").map(|ms| integer(ms) as u64 / 1000), record.ttl) {
                (remaining, 0) => assert_eq!(remaining, None),
                (remaining, ttl) => assert_ttl(remaining, ttl),
            }
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn sum_min_and_max() -> Result<()> {
    type Merge = fn(f64, f64) -> f64;
    // Scores are quarters, so their sum is exact in any order.
    let functions: [(_, Merge); 3] = [("sum", |a, b| a + b), ("min", f64::min), ("max", f64::max)];
    under_every_filter(async |client, mut filter, records| {
        for (field, name) in [("age", "age"), ("/score", "score")] {
            filter["field"] = field.into();
            let numbers = || records.iter().filter_map(|r| r.json[name].as_f64());
            for (function, merge) in functions {
                let replies = query(client, function, [..], &filter).await?;
                let (counted, skipped) = (replies.total("/count"), replies.total("/skipped"));
                assert_eq!(
                    (replies.numbers().reduce(merge), counted as usize, skipped as usize),
                    (numbers().reduce(merge), numbers().count(), records.len() - numbers().count()),
                    "{function} of {filter}"
                );
            }
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn integers_stay_exact_beyond_a_double() -> Result<()> {
    let client = fresh_client().await?;
    let large = 1_i64 << 60;
    for (key, n) in [("a", large), ("b", large + 1)] {
        client.put(bytes(key), json!({"n": n}).to_string()).await?;
    }
    // One that a double cannot hold comes as a string.
    let quoted = |n: i64| json!(n.to_string());
    for (function, result) in
        [("sum", quoted(2 * large + 1)), ("min", json!(large)), ("max", quoted(large + 1))]
    {
        let replies = query(&client, function, [span("a", "z")], &json!({"field": "n"})).await?;
        assert_eq!(replies.0[0]["integer"], result, "{function}");
    }
    Ok(())
}

#[tokio::test]
async fn ranges_cover_each_live_key_once() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put(letters("abcdefgh")).await?;
    client.put_with_ttl(bytes("c"), "doomed", 1).await?;
    wait_until_gone(&client, "c").await?;
    let ranges = [span("g", "h"), span("b", "e"), span("d", "f")];
    let replies = query(&client, "filter", ranges, &json!({"keys_only": true})).await?;
    assert_eq!(replies.column("key"), ["b", "d", "e", "g"]);
    assert_eq!(replies.column("value").concat(), "");
    Ok(())
}

#[tokio::test]
async fn a_faulty_request_is_told_its_fault() -> Result<()> {
    let client = fresh_client().await?;
    let call = |function, version, data: &'static str| {
        client.coprocessor(function, version, [span("a", "z")], move |_, _| bytes(data))
    };
    for version in ["*", "1", "=1.0.0", "~1.0", ">=0.9, <2"] {
        assert_eq!(call("count", version, "").await?.len(), 1);
    }
    for version in ["2", "0.9", ">1.0.0", "^1.1", "<1"] {
        assert_fails(call("count", version, "").await, "1.0.0");
    }
    for (function, data, fault) in [
        ("median", "", "median"),
        ("count", "{", "JSON"),
        ("count", r#"{"mtach": "*"}"#, "mtach"),
        ("count", r#"{"where": [">1"]}"#, ">1"),
        ("sum", "", "field"),
        ("expiry", r#"{"bounds_ms": [2, 1]}"#, "bounds"),
    ] {
        assert_fails(call(function, "*", data).await, fault);
    }
    Ok(())
}
