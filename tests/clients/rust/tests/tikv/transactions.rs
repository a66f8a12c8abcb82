//! The transaction client, in each of its modes. It cannot be declined one that it has chosen.

use std::env;

use tikv_client::{CheckLevel, Config, KvPair, Result, TransactionClient, TransactionOptions};

use crate::support::{PATIENCE, assert_fails, bytes, letters, setting, span};

async fn connect() -> Result<TransactionClient> {
    let mut config = Config::default().with_timeout(PATIENCE);
    config.keyspace = env::var("EBBKV_KEYSPACE").ok();
    TransactionClient::new_with_config(vec![setting("EBBKV_ADDR")], config).await
}

fn optimistic() -> TransactionOptions {
    TransactionOptions::new_optimistic().drop_check(CheckLevel::None)
}

#[tokio::test]
async fn each_mode_commits_after_the_snapshots_that_have_been_read() -> Result<()> {
    let client = connect().await?;
    for kind in [optimistic(), TransactionOptions::new_pessimistic()] {
        for mode in [kind.clone(), kind.clone().use_async_commit(), kind.try_one_pc()] {
            let mut writer = client.begin_with_options(mode).await?;
            writer.put(bytes("a"), bytes("A")).await?;
            writer.insert(bytes("b"), bytes("B")).await?;
            let before = client.current_timestamp().await?;
            assert_eq!(client.snapshot(before.clone(), optimistic()).get(bytes("a")).await?, None);
            writer.commit().await?;
            assert_eq!(client.snapshot(before, optimistic()).get(bytes("a")).await?, None);

            let mut last = client.begin_with_options(optimistic()).await?;
            let rows: Vec<KvPair> = last.scan(span("a", "c"), 10).await?.collect();
            assert_eq!(rows, letters("ab"));
            let reversed: Vec<KvPair> = last.scan_reverse(span("a", "c"), 10).await?.collect();
            assert_eq!(reversed, letters("ba"));
            last.delete(bytes("a")).await?;
            last.delete(bytes("b")).await?;
            last.commit().await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn after_gc_an_old_snapshot_fails_and_is_not_empty() -> Result<()> {
    let client = connect().await?;
    let mut old = client.snapshot(client.current_timestamp().await?, optimistic());
    assert!(client.gc(client.current_timestamp().await?).await?);
    assert_fails(old.get(bytes("a")).await, "below the safe point");
    assert_fails(old.batch_get([bytes("a")]).await.map(Iterator::count), "below the safe point");
    assert_fails(old.scan(span("a", "c"), 1).await.map(Iterator::count), "below the safe point");
    Ok(())
}
