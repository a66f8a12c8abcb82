package tikv

import (
	"crypto/tls"
	"testing"

	"github.com/pingcap/kvproto/pkg/pdpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

func TestOnlyACertificateFromTheAuthorityAdmits(t *testing.T) {
	presenting := func(certificate tls.Certificate) credentials.TransportCredentials {
		settings := must(security.ToTLSConfig())
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &certificate, nil
		}
		return credentials.NewTLS(settings)
	}
	members := func(with credentials.TransportCredentials) (*pdpb.GetMembersResponse, error) {
		stub := pdpb.NewPDClient(dial(t, grpc.WithTransportCredentials(with)))
		return stub.GetMembers(t.Context(), &pdpb.GetMembersRequest{})
	}

	stranger := must(tls.LoadX509KeyPair(
		setting("EBBKV_TEST_STRANGER_CERT"), setting("EBBKV_TEST_STRANGER_KEY")))
	expect(t, codeOf(members(presenting(stranger))), codes.Unavailable)
	expect(t, codeOf(members(presenting(tls.Certificate{}))), codes.Unavailable)
	expect(t, codeOf(members(insecure.NewCredentials())), codes.Unavailable)

	ours := must(tls.LoadX509KeyPair(security.ClusterSSLCert, security.ClusterSSLKey))
	expect(t, must(members(presenting(ours))).Leader.ClientUrls, list("https://"+address))
}
