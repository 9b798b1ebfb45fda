package certs

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/config"
)

// LoginName returns the user that a certificate stands for, or "" if it lacks that part.
func LoginName(certificate *x509.Certificate, part config.LoginName) string {
	switch {
	case part == config.LoginDistinguishedName:
		return DistinguishedName(certificate.RawSubject)
	case part == config.LoginCommonName:
		// Several are all kept, so that the certificate cannot pass for one with any of them.
		var names []string
		for _, attribute := range certificate.Subject.Names {
			if name, _ := attribute.Value.(string); attribute.Type.Equal(commonName) {
				names = append(names, name)
			}
		}
		return strings.Join(names, ",")
	case part == config.LoginDNS && len(certificate.DNSNames) > 0:
		return certificate.DNSNames[0]
	case part == config.LoginEmail && len(certificate.EmailAddresses) > 0:
		return certificate.EmailAddresses[0]
	case part == config.LoginURI && len(certificate.URIs) > 0:
		return certificate.URIs[0].String()
	}
	return ""
}

var commonName = asn1.ObjectIdentifier{2, 5, 4, 3}

// attributeLabels are those that RabbitMQ uses and package pkix lacks. The names
// of users who have moved in are made with them.
var attributeLabels = map[string]string{
	"2.5.4.4":                    "SN",
	"2.5.4.12":                   "TITLE",
	"2.5.4.42":                   "GIVENNAME",
	"2.5.4.43":                   "INITIALS",
	"2.5.4.44":                   "GENERATIONQUALIFIER",
	"2.5.4.65":                   "PSEUDONYM",
	"0.9.2342.19200300.100.1.1":  "UID",
	"0.9.2342.19200300.100.1.25": "DC",
	"1.2.840.113549.1.9.1":       "EMAILADDRESS",
}

// DistinguishedName writes a certificate's raw subject or issuer as RFC 4514 does.
// Unlike [pkix.Name], it keeps every attribute, in the certificate's own order.
func DistinguishedName(raw []byte) string {
	var sequence pkix.RDNSequence
	if _, err := asn1.Unmarshal(raw, &sequence); err != nil {
		return ""
	}
	var parts []string
	for _, set := range slices.Backward(sequence) {
		var attributes []string
		for _, attribute := range set {
			attributes = append(attributes, formatAttribute(attribute))
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

func formatAttribute(attribute pkix.AttributeTypeAndValue) string {
	label, lacking := attributeLabels[attribute.Type.String()]
	if !lacking {
		return pkix.RDNSequence{{attribute}}.String()
	}
	attribute.Type = commonName // for its escaping
	return label + strings.TrimPrefix(pkix.RDNSequence{{attribute}}.String(), "CN")
}
