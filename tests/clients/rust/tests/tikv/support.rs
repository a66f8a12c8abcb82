//! Connecting to the node, and small conveniences.

use std::env;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use tikv_client::{Config, KvPair, RawClient, Result};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const HOUR: u64 = 3600;

pub fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run test_tikv_rust.py"))
}

pub async fn connect_with(config: Config) -> Result<RawClient> {
    RawClient::new_with_config(vec![setting("EBBKV_ADDR")], config.with_timeout(PATIENCE)).await
}

/// Mutual TLS that trusts the node, with the certificate of `who`: CLIENT or STRANGER.
pub fn secured_as(who: &str) -> Config {
    let [cert, key] = ["CERT", "KEY"].map(|part| setting(&format!("EBBKV_{who}_{part}")));
    Config::default().with_security(setting("EBBKV_CA"), cert, key)
}

/// A client of an emptied store. It uses TLS and a keyspace if the environment names them.
pub async fn fresh_client() -> Result<RawClient> {
    let mut config =
        if env::var("EBBKV_CA").is_ok() { secured_as("CLIENT") } else { Config::default() };
    config.keyspace = env::var("EBBKV_KEYSPACE").ok();
    let client = connect_with(config).await?;
    client.delete_range(..).await?;
    Ok(client)
}

pub fn bytes(text: &str) -> Vec<u8> {
    text.into()
}

pub fn span(from: &str, to: &str) -> std::ops::Range<Vec<u8>> {
    bytes(from)..bytes(to)
}

/// One pair for each letter, with the capital letter as its value.
pub fn letters(keys: &str) -> Vec<KvPair> {
    keys.chars().map(|key| KvPair::new(key.to_string(), key.to_uppercase().to_string())).collect()
}

/// Checks a remaining TTL against the one that the test set, however slowly it has run since.
#[track_caller]
pub fn assert_ttl(remaining: Option<u64>, set: u64) {
    let plausible = set - PATIENCE.as_secs()..=set;
    assert!(remaining.is_some_and(|left| plausible.contains(&left)), "{remaining:?} of {set} s");
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, cause: &str) {
    let error = format!("{:?}", result.expect_err(cause));
    assert!(error.contains(cause), "no {cause:?} in {error}");
}

pub async fn wait_until_gone(client: &RawClient, key: &str) -> Result<()> {
    let start = Instant::now();
    while client.get(bytes(key)).await?.is_some() {
        assert!(start.elapsed() < PATIENCE, "{key} never expired");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
