//! Faults of tikv-client 0.4.0 under API V1 that no server can mend. The compatibility page
//! lists them; when a newer client makes one of these fail, strike it there too.

use tikv_client::{KvPair, Result};

use crate::support::*;

#[tokio::test]
async fn a_scan_without_an_end_stops_after_its_first_region() -> Result<()> {
    let client = fresh_client().await?;
    let in_second_region = KvPair::new(vec![0xff; 12], "last");
    client.batch_put(letters("abc").into_iter().chain([in_second_region.clone()])).await?;
    assert_eq!(client.scan(bytes("b").., 7).await?, letters("bc"));
    let all = [letters("bc"), vec![in_second_region]].concat();
    assert_eq!(client.batch_scan([bytes("b")..], 7).await?, all);
    Ok(())
}

#[tokio::test]
async fn a_scan_that_ends_in_the_last_region_starts_over_until_it_has_its_limit() -> Result<()> {
    let client = fresh_client().await?;
    client.batch_put(letters("abc")).await?;
    assert_eq!(client.scan(bytes("b")..vec![0xff; 13], 7).await?, letters("bcabcab"));
    assert_eq!(client.scan(bytes("b")..vec![0xff], 7).await?, letters("bc"));
    Ok(())
}

#[tokio::test]
async fn a_reverse_scan_visits_regions_in_ascending_order() -> Result<()> {
    let client = fresh_client().await?;
    let in_second_region = KvPair::new(vec![0xff; 12], "last");
    client.batch_put(letters("ab").into_iter().chain([in_second_region.clone()])).await?;
    let rows = client.scan_reverse(bytes("a")..vec![0xff; 13], 3).await?;
    assert_eq!(rows, [letters("ba"), vec![in_second_region]].concat());
    Ok(())
}

#[tokio::test]
async fn compare_and_swap_sends_no_ttl_and_so_makes_a_key_permanent() -> Result<()> {
    let client = fresh_client().await?.with_atomic_for_cas();
    client.put_with_ttl(bytes("k"), "old", HOUR).await?;
    client.compare_and_swap(bytes("k"), bytes("wrong"), "new").await?;
    assert_ttl(client.get_key_ttl_secs(bytes("k")).await?, HOUR);
    client.compare_and_swap(bytes("k"), bytes("old"), "new").await?;
    assert_eq!(client.get_key_ttl_secs(bytes("k")).await?, Some(0));
    Ok(())
}
