//! Records for the coprocessor tests, and filters that say in Rust what they say in JSON.

use serde_json::{Value, json};
use tikv_client::{RawClient, Result};

use crate::support::HOUR;

pub const HOUR_MS: u64 = 1000 * HOUR;

pub struct Record {
    pub key: String,
    pub value: String,
    /// The value as JSON, or null if it is something else.
    pub json: Value,
    /// 0 for a permanent key.
    pub ttl: u64,
}

/// The moduli are coprime, so every mix of traits occurs.
fn record(n: usize) -> Record {
    let mut json = json!({
        "age": n * 37 % 61,
        "score": (n as f64 - 100.0) / 4.0,
        "user": {"name": (["alice", "bob", "carol"][n % 3])},
        "tags": [(["x", "y"][n % 2]), "z"],
    });
    match n % 7 {
        0 => json["age"] = json!("unknown"),
        1 => json["email"] = json!("someone@example.com"),
        2 => json = json!({"admin": n % 3 == 1}),
        _ => {}
    }
    let value = if n % 11 == 5 { "{\"age\": 30, cut short".into() } else { json.to_string() };
    Record {
        key: format!("{}:{n:03}", if n % 13 < 9 { "user" } else { "cart" }),
        json: serde_json::from_str(&value).unwrap_or_default(),
        value,
        ttl: [0, HOUR / 2, 3 * HOUR, 48 * HOUR, 2400 * HOUR][n % 5],
    }
}

/// Stores the records and returns them in key order.
pub async fn load(client: &RawClient) -> Result<Vec<Record>> {
    let mut records: Vec<Record> = (0..300).map(record).collect();
    records.sort_by(|a, b| a.key.cmp(&b.key));
    let pairs = records.iter().map(|record| (record.key.clone(), record.value.clone()));
    client.batch_put_with_ttl(pairs, records.iter().map(|record| record.ttl)).await?;
    Ok(records)
}

pub type Filter = (Value, fn(&Record) -> bool);

fn age_is(record: &Record, wanted: impl Fn(i64) -> bool) -> bool {
    record.json["age"].as_i64().is_some_and(wanted)
}

pub fn filters() -> Vec<Filter> {
    let only = |condition: &str| json!({"where": [condition]});
    vec![
        (json!({}), |_| true),
        (json!({"match": "cart:*"}), |r| r.key.starts_with("cart:")),
        (json!({"match": "*:?[0-4]7"}), |r| r.key.ends_with('7') && r.key.as_bytes()[6] <= b'4'),
        (json!({"min_ttl_ms": 4 * HOUR_MS}), |r| r.ttl == 0 || r.ttl > 4 * HOUR),
        (json!({"max_ttl_ms": 4 * HOUR_MS}), |r| (1..=4 * HOUR).contains(&r.ttl)),
        (only("age=13"), |r| age_is(r, |age| age == 13)),
        (only("age<13"), |r| age_is(r, |age| age < 13)),
        (only("age<=13"), |r| age_is(r, |age| age <= 13)),
        (only("age>13"), |r| age_is(r, |age| age > 13)),
        (only("age>=13"), |r| age_is(r, |age| age >= 13)),
        (only("age!=13"), |r| r.json.get("age").is_some_and(|age| age != 13)),
        (only("score<-1.25"), |r| r.json["score"].as_f64().is_some_and(|score| score < -1.25)),
        (only("user.name=alice"), |r| r.json["user"]["name"] == "alice"),
        (only("user.name>b"), |r| r.json["user"]["name"].as_str() > Some("b")),
        (only("tags.0!=\"x\""), |r| r.json["tags"][0] == "y"),
        (only("admin=true"), |r| r.json["admin"] == true),
        (only("email"), |r| r.json.get("email").is_some()),
        (
            json!({"match": "user:*", "max_ttl_ms": 4 * HOUR_MS, "where": ["age>=18", "email"]}),
            |r| {
                r.key.starts_with("user:")
                    && (1..=4 * HOUR).contains(&r.ttl)
                    && age_is(r, |age| age >= 18)
                    && r.json.get("email").is_some()
            },
        ),
    ]
}
