package certs_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net/url"
	"testing"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/certs"
)

func TestLoginName(t *testing.T) {
	domain, commonName := asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, asn1.ObjectIdentifier{2, 5, 4, 3}
	subject := pkix.RDNSequence{
		{{Type: domain, Value: "org"}},
		{{Type: commonName, Value: "till"}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 10}, Value: "Smith, Sons"}},
		{{Type: commonName, Value: "admin"}},
	}
	raw, err := asn1.Marshal(subject)
	if err != nil {
		t.Fatal(err)
	}
	certificate := &x509.Certificate{RawSubject: raw, DNSNames: []string{"a.example", "b.example"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "example", Path: "/till"}}}
	certificate.Subject.FillFromRDNSequence(&subject)
	for part, want := range map[config.LoginName]string{
		config.LoginDistinguishedName: `CN=admin,O=Smith\, Sons,CN=till,DC=org`,
		config.LoginCommonName:        "till,admin",
		config.LoginDNS:               "a.example",
		config.LoginURI:               "spiffe://example/till",
		config.LoginEmail:             "",
	} {
		if got := certs.LoginName(certificate, part); got != want {
			t.Errorf("the %s is %q, want %q", part, got, want)
		}
	}
}
