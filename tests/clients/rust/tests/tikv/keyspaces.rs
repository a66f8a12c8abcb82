//! What keeps sets of keys apart: keyspaces under API V2, and column families under V1.

use std::process::Command;

use tikv_client::{ColumnFamily, Config, RawClient, Result};

use crate::support::*;

fn keyspace_tool(arguments: &[&str]) {
    let mut tool = Command::new(setting("EBBKV"));
    tool.arg("keyspace").args(arguments).args(["--addr", &setting("EBBKV_ADDR")]);
    assert!(tool.status().expect("ebbkv must run").success(), "{tool:?}");
}

async fn open(keyspace: &str) -> Result<RawClient> {
    connect_with(Config::default().with_keyspace(keyspace)).await
}

#[tokio::test]
async fn neighbouring_keyspaces_do_not_see_each_other() -> Result<()> {
    let names = ["low", "middle", "high"];
    for name in names {
        keyspace_tool(&["create", name]);
    }
    let [low, middle, high] = names.map(open);
    let (low, middle, high) = (low.await?, middle.await?, high.await?);
    low.batch_put(letters("az")).await?;
    middle.batch_put(letters("mn")).await?;
    high.batch_put(letters("by")).await?;
    assert_eq!(middle.get(bytes("a")).await?, None);
    assert_eq!(middle.scan(.., 10).await?, letters("mn"));
    assert_eq!(middle.scan_reverse(.., 10).await?, letters("nm"));
    middle.delete_range(..).await?;
    assert_eq!(middle.scan(.., 10).await?, []);
    assert_eq!(low.scan(.., 10).await?, letters("az"));
    assert_eq!(high.scan(.., 10).await?, letters("by"));
    Ok(())
}

#[tokio::test]
async fn the_default_ttl_applies_to_writes_without_their_own() -> Result<()> {
    keyspace_tool(&["create", "sessions", "--default-ttl", "1h"]);
    let client = open("sessions").await?;
    client.put(bytes("a"), "v").await?;
    client.batch_put_with_ttl(letters("bc"), [0, 5 * HOUR]).await?;
    client.with_atomic_for_cas().compare_and_swap(bytes("d"), None, "v").await?;
    for (key, ttl) in [("a", HOUR), ("b", HOUR), ("c", 5 * HOUR), ("d", HOUR)] {
        assert_ttl(client.get_key_ttl_secs(bytes(key)).await?, ttl);
    }
    Ok(())
}

#[tokio::test]
async fn a_client_of_a_dropped_keyspace_never_reaches_its_namesake() -> Result<()> {
    keyspace_tool(&["create", "brief"]);
    let stale = open("brief").await?;
    stale.put(bytes("k"), "v").await?;
    keyspace_tool(&["drop", "brief", "--yes"]);
    assert!(open("brief").await.is_err());

    keyspace_tool(&["create", "brief"]);
    assert_fails(stale.get(bytes("k")).await, "keyspace");
    assert_fails(stale.put(bytes("k"), "late").await, "keyspace");
    assert_fails(stale.scan(.., 10).await, "keyspace");
    assert_eq!(open("brief").await?.scan(.., 10).await?, []);
    Ok(())
}

#[tokio::test]
async fn column_families_are_separate_and_only_for_v1() -> Result<()> {
    let plain = fresh_client().await?;
    let families =
        [(ColumnFamily::Default, "a"), (ColumnFamily::Lock, "b"), (ColumnFamily::Write, "c")];
    for (family, key) in families.clone() {
        plain.with_cf(family).batch_put(letters(key)).await?;
    }
    for (family, key) in families {
        assert_eq!(plain.with_cf(family).scan(span("a", "z"), 10).await?, letters(key));
    }
    assert_eq!(plain.scan(span("a", "z"), 10).await?, letters("a"));
    let v2 = open("DEFAULT").await?;
    assert!(v2.with_cf(ColumnFamily::Lock).put(bytes("k"), "v").await.is_err());
    assert_eq!(v2.get(bytes("k")).await?, None);
    Ok(())
}
