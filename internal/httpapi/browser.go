package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var protectiveHeaders = map[string]string{
	"Cache-Control":                "no-store",
	"Content-Security-Policy":      "default-src 'none'; frame-ancestors 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

var crossOrigin http.CrossOriginProtection

// refuseOtherSites checks every method as a POST. A browser adds the login that it
// remembers to a GET too, and one of those starts a backup.
func refuseOtherSites(r *http.Request) error {
	asPost := *r
	asPost.Method = http.MethodPost
	// Over plain HTTP an image or a script is fetched with neither of the headers that it checks.
	if page, err := url.Parse(r.Referer()); err == nil && page.Host != "" && r.Header.Get("Origin") == "" {
		asPost.Header = r.Header.Clone()
		asPost.Header.Set("Origin", page.Scheme+"://"+page.Host)
	}
	if crossOrigin.Check(&asPost) != nil {
		return &refusal{http.StatusForbidden, "forbidden", "a page on another site may not use this API"}
	}
	return nil
}

func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap()
}

// isLocal is false for a request that a proxy on this machine passes on, and for one
// from a page whose name was pointed at the loopback address.
func isLocal(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return false
		}
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	literal, _ := netip.ParseAddr(host)
	return peerOf(r).IsLoopback() && (literal.IsLoopback() || strings.EqualFold(host, "localhost"))
}
