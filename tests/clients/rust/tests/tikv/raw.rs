//! Every raw call. These hold for API V1, in a V2 keyspace and over TLS alike.

use tikv_client::{Key, KvPair, Result};
use tokio::task::JoinSet;

use crate::support::*;

const MIB: usize = 1 << 20;

fn keys(letters: &str) -> Vec<Key> {
    letters.chars().map(|letter| letter.to_string().into()).collect()
}

#[tokio::test]
async fn single_keys() -> Result<()> {
    let client = fresh_client().await?;
    let every_byte: Vec<u8> = (0..=255).collect();
    // The last key lies in the second region under API V1.
    for key in [bytes("k"), every_byte.clone(), vec![0xff; 12]] {
        for value in [every_byte.clone(), vec![], vec![7; 3 * MIB]] {
            client.put(key.clone(), value.clone()).await?;
            assert!(client.get(key.clone()).await? == Some(value), "{key:?} reads back changed");
        }
        client.delete(key.clone()).await?;
        assert_eq!(client.get(key).await?, None);
    }
    Ok(())
}

#[tokio::test]
async fn batches_and_ranges() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put(letters("abcdefgh")).await?;
    assert_eq!(client.batch_get(keys("acz")).await?, letters("ac"));
    client.batch_delete(keys("az")).await?;
    client.delete_range(span("c", "e")).await?;
    client.delete_range(bytes("g")..).await?;
    assert_eq!(client.batch_get(keys("abcdefgh")).await?, letters("bef"));
    Ok(())
}

#[tokio::test]
async fn scans_in_both_directions() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put(letters("abcdef")).await?;
    assert_eq!(client.scan(span("b", "e"), 10).await?, letters("bcd"));
    assert_eq!(client.scan(bytes("b")..=bytes("e"), 10).await?, letters("bcde"));
    assert_eq!(client.scan(.., 2).await?, letters("ab"));
    assert_eq!(client.scan(span("x", "z"), 10).await?, []);
    assert_eq!(client.scan_keys(span("b", "e"), 2).await?, keys("bc"));
    assert_eq!(client.scan_reverse(span("b", "e"), 10).await?, letters("dcb"));
    assert_eq!(client.scan_reverse(..bytes("z"), 2).await?, letters("fe"));
    assert_eq!(client.scan_keys_reverse(bytes("b")..=bytes("e"), 3).await?, keys("edc"));
    Ok(())
}

#[tokio::test]
async fn batch_scans_limit_each_range() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put(letters("abcdefgh")).await?;
    let ranges = [span("a", "d"), span("e", "f"), span("g", "")];
    assert_eq!(client.batch_scan(ranges.clone(), 2).await?, letters("abegh"));
    assert_eq!(client.batch_scan_keys(ranges, 1).await?, keys("aeg"));
    Ok(())
}

#[tokio::test]
async fn every_put_replaces_the_ttl() -> Result<()> {
    let client = fresh_client().await?;
    let ttl_of = |key| client.get_key_ttl_secs(bytes(key));
    assert_eq!(ttl_of("a").await?, None);
    client.put_with_ttl(bytes("a"), "v", HOUR).await?;
    assert_ttl(ttl_of("a").await?, HOUR);

    client.batch_put_with_ttl(letters("cab"), [3 * HOUR, 0, 2 * HOUR]).await?;
    assert_eq!(ttl_of("a").await?, Some(0));
    assert_ttl(ttl_of("b").await?, 2 * HOUR);
    assert_ttl(ttl_of("c").await?, 3 * HOUR);

    client.put_with_ttl(bytes("a"), "v", u64::MAX).await?;
    assert!(ttl_of("a").await? > Some(1_000_000 * HOUR), "a huge TTL must saturate");
    Ok(())
}

#[tokio::test]
async fn an_expired_key_is_absent_from_every_call() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put_with_ttl(letters("abc"), [0, 1, HOUR]).await?;
    wait_until_gone(&client, "b").await?;
    assert_eq!(client.get_key_ttl_secs(bytes("b")).await?, None);
    assert_eq!(client.batch_get(keys("abc")).await?, letters("ac"));
    assert_eq!(client.scan(span("a", "z"), 2).await?, letters("ac"));
    assert_eq!(client.scan_reverse(span("a", "z"), 2).await?, letters("ca"));
    assert_eq!(client.batch_scan([span("a", "z")], 2).await?, letters("ac"));
    let atomic = client.with_atomic_for_cas();
    assert_eq!(atomic.compare_and_swap(bytes("b"), bytes("B"), "new").await?, (None, false));
    assert_eq!(atomic.compare_and_swap(bytes("b"), None, "new").await?, (None, true));
    Ok(())
}

#[tokio::test]
async fn compare_and_swap_tells_empty_from_absent() -> Result<()> {
    let client = fresh_client().await?.with_atomic_for_cas();
    let swap = |old: Option<&str>, new| client.compare_and_swap(bytes("k"), old.map(bytes), new);
    assert_eq!(swap(Some(""), "x").await?, (None, false));
    assert_eq!(swap(None, "").await?, (None, true));
    assert_eq!(swap(None, "x").await?, (Some(vec![]), false));
    assert_eq!(swap(Some(""), "one").await?, (Some(vec![]), true));
    assert_eq!(swap(Some("two"), "x").await?, (Some(bytes("one")), false));
    assert_eq!(client.get(bytes("k")).await?, Some(bytes("one")));
    Ok(())
}

#[tokio::test]
async fn racing_swaps_lose_no_increment() -> Result<()> {
    const TASKS: u8 = 4;
    const EACH: u8 = 10;
    let client = fresh_client().await?.with_atomic_for_cas();
    let mut tasks = JoinSet::<Result<()>>::new();
    for _ in 0..TASKS {
        let client = client.clone();
        tasks.spawn(async move {
            let mut done = 0;
            while done < EACH {
                let seen = client.get(bytes("n")).await?;
                let next = vec![seen.as_ref().map_or(1, |count| count[0] + 1)];
                done += u8::from(client.compare_and_swap(bytes("n"), seen, next).await?.1);
            }
            Ok(())
        });
    }
    tasks.join_all().await.into_iter().collect::<Result<()>>()?;
    assert_eq!(client.get(bytes("n")).await?, Some(vec![TASKS * EACH]));
    Ok(())
}

#[tokio::test]
async fn oversized_writes_change_nothing() -> Result<()> {
    let client = fresh_client().await?;
    let long_key = vec![b'k'; 8 * 1024 + 1];
    assert_fails(client.put(bytes("a"), vec![0; 8 * MIB + 1]).await, "RaftEntryTooLarge");
    assert_fails(client.put(long_key.clone(), "v").await, "KeyTooLarge");
    let batch = [KvPair::new(bytes("a"), "v"), KvPair::new(long_key.clone(), "v")];
    assert_fails(client.batch_put(batch).await, "KeyTooLarge");
    assert_eq!(client.get(long_key).await?, None);
    assert_eq!(client.scan(span("a", "z"), 10).await?, []);
    Ok(())
}
