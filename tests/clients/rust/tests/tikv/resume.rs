//! Ranges too large for one coprocessor call.

use serde_json::json;
use tikv_client::Result;

use crate::query::query;
use crate::support::*;

#[tokio::test]
async fn more_keys_than_one_call_may_read() -> Result<()> {
    const MOST_PER_CALL: i64 = 16 * 16_384;
    let client = fresh_client().await?;
    let numbers = 0..MOST_PER_CALL + 1000;
    client.batch_put(numbers.clone().map(|n| (format!("{n:06}"), format!("[{n}]")))).await?;

    let all = [span("0", "9")];
    let sum = query(&client, "sum", all.clone(), &json!({"field": "0"})).await?;
    assert!(sum.0.len() > 1, "one call read every key");
    assert_eq!((sum.total("/count"), sum.total("/integer")), (numbers.end, numbers.clone().sum()));

    // The work is bounded even while nothing matches.
    let last = numbers.end - 1;
    let found = query(&client, "filter", all, &json!({"where": [format!("0={last}")]})).await?;
    assert!(found.0.len() > 1, "one call read every key");
    assert_eq!(found.column("key"), [last.to_string()]);
    Ok(())
}

#[tokio::test]
async fn more_rows_than_one_reply_may_hold() -> Result<()> {
    let client = fresh_client().await?;
    // Together they exceed the 4 MiB that the client accepts in a reply.
    let (keys, values): (Vec<_>, Vec<_>) =
        (10..60).map(|n| (n.to_string(), n.to_string().repeat(50_000))).unzip();
    client.batch_put(keys.iter().cloned().zip(values.iter().cloned())).await?;
    let replies = query(&client, "filter", [span("1", "3"), span("3", "9")], &json!({})).await?;
    assert_eq!(replies.column("key"), keys);
    assert!(replies.column("value") == values, "some value came back changed");
    Ok(())
}

#[tokio::test]
async fn a_limit_makes_pages() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put(letters("abcde")).await?;
    let replies = query(&client, "filter", [span("a", "z")], &json!({"limit": 2})).await?;
    let sizes: Vec<_> =
        replies.0.iter().map(|r| r["rows"].as_array().map_or(0, Vec::len)).collect();
    assert_eq!(sizes.iter().max(), Some(&2));
    assert_eq!(replies.column("key").concat(), "abcde");
    Ok(())
}
