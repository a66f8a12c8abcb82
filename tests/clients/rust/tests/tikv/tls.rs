//! Who is turned away by a node that asks for client certificates.

use tikv_client::{Config, Result};

use crate::support::*;

#[tokio::test]
async fn only_a_certificate_from_the_nodes_ca_is_accepted() -> Result<()> {
    assert!(connect_with(Config::default()).await.is_err(), "a plain client got in");
    assert!(connect_with(secured_as("STRANGER")).await.is_err(), "a stranger got in");
    connect_with(secured_as("CLIENT")).await?.put(bytes("k"), "v").await
}
