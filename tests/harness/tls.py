"""Throwaway certificates for a node, its clients, and a stranger."""

import ssl
from datetime import datetime
from pathlib import Path

import trustme


class Certificates:
    """Paths of PEM files. `ca` signs the server's and the client's, but not the stranger's."""

    def __init__(self, directory: Path) -> None:
        def save(name: str, leaf: trustme.LeafCert) -> tuple[Path, Path]:
            cert, key = directory / f"{name}.pem", directory / f"{name}.key"
            leaf.cert_chain_pems[0].write_to_path(cert)
            leaf.private_key_pem.write_to_path(key)
            return cert, key

        ours, theirs = trustme.CA(), trustme.CA()
        self.ca, self.stranger_ca = directory / "ca.pem", directory / "stranger-ca.pem"
        ours.cert_pem.write_to_path(self.ca)
        theirs.cert_pem.write_to_path(self.stranger_ca)
        self.server_cert, self.server_key = save(
            "server", ours.issue_cert("localhost", "127.0.0.1")
        )
        self.client_cert, self.client_key = save("client", ours.issue_cert("client"))
        self.stranger_cert, self.stranger_key = save("stranger", theirs.issue_cert("stranger"))
        self.expired_cert, self.expired_key = save(
            "expired", ours.issue_cert("localhost", not_after=datetime(2020, 1, 1))
        )

    @property
    def serve_flags(self) -> list[str]:
        """For a node that serves TLS and asks gRPC clients for a certificate."""
        return self._flags(self.server_cert, self.server_key)

    @property
    def client_flags(self) -> list[str]:
        """For the tools that talk to such a node."""
        return self._flags(self.client_cert, self.client_key)

    def context(self) -> ssl.SSLContext:
        """For a client that trusts `ca` and has no certificate of its own."""
        return ssl.create_default_context(cafile=self.ca)

    def _flags(self, cert: Path, key: Path) -> list[str]:
        return ["--tls-ca", str(self.ca), "--tls-cert", str(cert), "--tls-key", str(key)]
