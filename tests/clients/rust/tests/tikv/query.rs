//! Calls a coprocessor function to its end, as an application would.

use std::collections::VecDeque;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tikv_client::{BoundRange, RawClient, Result};

/// The replies from every region, with those to the resumed calls.
pub struct Replies(pub Vec<Value>);

pub async fn query(
    client: &RawClient,
    function: &str,
    ranges: impl IntoIterator<Item = impl Into<BoundRange>>,
    arguments: &Value,
) -> Result<Replies> {
    let ranges: Vec<BoundRange> = ranges.into_iter().map(Into::into).collect();
    let mut calls = VecDeque::from([(ranges, arguments.clone())]);
    let mut replies = Vec::new();
    while let Some((ranges, arguments)) = calls.pop_front() {
        let request = arguments.to_string().into_bytes();
        let by_region = client.coprocessor(function, "^1.0", ranges, move |_, _| request.clone());
        for (ranges, data) in by_region.await? {
            let reply: Value = serde_json::from_slice(&data).expect("a reply is JSON");
            if let Some(resume) = reply.get("resume") {
                assert_ne!(*resume, arguments["resume"], "a call must make progress");
                let mut resumed = arguments.clone();
                resumed["resume"] = resume.clone();
                calls.push_back((ranges.into_iter().map(Into::into).collect(), resumed));
            }
            replies.push(reply);
        }
    }
    Ok(Replies(replies))
}

impl Replies {
    /// The sum of the integers at a JSON pointer.
    pub fn total(&self, pointer: &str) -> i64 {
        self.0.iter().filter_map(|reply| reply.pointer(pointer)).map(integer).sum()
    }

    /// The result of sum, min or max from each reply that saw a number.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.0.iter().filter_map(|reply| {
            reply.get("integer").map(|whole| integer(whole) as f64).or(reply["real"].as_f64())
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter_map(|reply| reply["rows"].as_array()).flatten()
    }

    /// The decoded "key" or "value" of every row.
    pub fn column(&self, name: &str) -> Vec<String> {
        let decode = |text| String::from_utf8(BASE64_STANDARD.decode(text).unwrap()).unwrap();
        self.rows().map(|row| decode(row[name].as_str().unwrap_or_default())).collect()
    }
}

/// Integers too large for a double come as strings.
pub fn integer(json: &Value) -> i64 {
    json.as_i64().or_else(|| json.as_str()?.parse().ok()).expect("an integer")
}
