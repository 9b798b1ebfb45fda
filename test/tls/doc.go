// Package tls tests the TLS listeners, client certificates, and their renewal.
package tls
