//! Lends TiKV's Rust client to `tikv_drivers.py`, which describes the lines that this reads and
//! writes.

#[expect(dead_code)]
#[path = "../tests/tikv/query.rs"]
mod query;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tikv_client::{Backoff, BoundRange, Config, KvPair, RawClient, Result};

use crate::query::query;

async fn connect(request: &Value) -> Result<RawClient> {
    let text = |name: &str| request[name].as_str().map(String::from);
    // The defaults give up within two seconds, which a busy machine can take.
    let mut config = Config::default().with_timeout(Duration::from_secs(60));
    let backoff = Backoff::no_jitter_backoff(2, 500, 40);
    if let [Some(ca), Some(cert), Some(key)] = ["ca", "cert", "cert_key"].map(text) {
        config = config.with_security(ca, cert, key);
    }
    config.keyspace = text("keyspace");
    let addresses = Vec::from_iter(text("address"));
    Ok(RawClient::new_with_config(addresses, config).await?.with_backoff(backoff))
}

fn decode(json: &Value) -> Option<Vec<u8>> {
    json.as_str().map(|text| BASE64_STANDARD.decode(text).expect("base64"))
}

fn encode(bytes: impl Into<Vec<u8>>) -> String {
    BASE64_STANDARD.encode(bytes.into())
}

fn rows(pairs: Vec<KvPair>) -> Value {
    pairs.into_iter().map(|KvPair(key, value)| json!([encode(key), encode(value)])).collect()
}

async fn answer(client: &RawClient, request: &Value) -> Result<Value> {
    let bytes = |name: &str| decode(&request[name]).expect(name);
    let list = |name: &str| request[name].as_array().expect(name).iter().filter_map(decode);
    let number = |name: &str| request[name].as_u64().expect(name);
    let limit = || number("limit") as u32;
    let range = || BoundRange::from((bytes("start"), decode(&request["end"])));
    Ok(match request["call"].as_str().expect("call") {
        "get" => json!(client.get(bytes("key")).await?.map(encode)),
        "ttl" => json!(client.get_key_ttl_secs(bytes("key")).await?),
        "put" => json!(client.put_with_ttl(bytes("key"), bytes("value"), number("ttl")).await?),
        "delete" => json!(client.delete(bytes("key")).await?),
        "swap" => {
            let (atomic, expected) = (client.with_atomic_for_cas(), decode(&request["expected"]));
            let (previous, swapped) =
                atomic.compare_and_swap(bytes("key"), expected, bytes("value")).await?;
            json!([previous.map(encode), swapped])
        }
        "batch_get" => rows(client.batch_get(list("keys")).await?),
        "batch_put" => {
            let ttls = list("keys").map(|_| number("ttl"));
            json!(client.batch_put_with_ttl(list("keys").zip(list("values")), ttls).await?)
        }
        "batch_delete" => json!(client.batch_delete(list("keys")).await?),
        "delete_range" => json!(client.delete_range(range()).await?),
        "scan" => rows(client.scan(range(), limit()).await?),
        "reverse_scan" => rows(client.scan_reverse(range(), limit()).await?),
        "batch_scan" => rows(client.batch_scan([range()], limit()).await?),
        "count" => json!(query(client, "count", [range()], &json!({})).await?.total("/count")),
        "filter" => {
            let replies = query(client, "filter", [range()], &json!({"limit": limit()})).await?;
            replies.rows().map(|row| json!([row["key"], row["value"]])).collect()
        }
        call => panic!("no such call: {call}"),
    })
}

fn main() -> std::io::Result<()> {
    // Its own threads look after the connections while this one waits for a line.
    let runtime = tokio::runtime::Runtime::new()?;
    let mut client = None;
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let outcome = match &client {
            Some(client) => runtime.block_on(answer(client, &request)),
            None => runtime.block_on(connect(&request)).map(|connected| {
                client = Some(connected);
                Value::Null
            }),
        };
        match outcome {
            Ok(result) => println!("reply: {}", json!({"result": result})),
            Err(error) => println!("reply: {}", json!({"error": format!("{error:?}")})),
        }
    }
    Ok(())
}
