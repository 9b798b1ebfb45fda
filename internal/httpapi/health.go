package httpapi

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// verdict is the outcome of a health check.
type verdict struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitzero"`
}

var passed = verdict{Status: "ok"}

func failed(reason string) verdict { return verdict{"failed", reason} }

func (v verdict) httpStatus() int {
	if v.Status == "failed" {
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}

func (r *request) judge[T interface{ httpStatus() int }](outcome T) error {
	return r.sendWith(outcome.httpStatus(), outcome)
}

func (s *Server) running() verdict {
	select {
	case <-s.store.Failed():
		return failed("the broker can no longer write to its disk")
	default:
		return passed
	}
}

// sound names what is damaged only to an operator: that may be any vhost's queue.
func (r *request) sound() verdict {
	switch err := r.store.Health(); {
	case err == nil:
		return passed
	case r.account != nil && r.isMonitor() || r.account == nil && isLocal(r.in):
		return failed(err.Error())
	}
	return failed("the store has failed or is damaged: see the broker's log")
}

// orBlocked still passes, as a broker that is low on disk must stay in service to be drained.
func (s *Server) orBlocked(v verdict) verdict {
	if v == passed && s.store.ShortOfDisk() {
		return verdict{"blocked", "low on disk"}
	}
	return v
}

func (r *request) healthz() error      { return r.judge(r.orBlocked(r.sound())) }
func (r *request) readyz() error       { return r.judge(r.orBlocked(r.running())) }
func (r *request) checkRunning() error { return r.judge(r.running()) }
func (r *request) checkSound() error   { return r.judge(r.sound()) }
func (r *request) checkQuorum() error  { return r.judge(verdict{"ok", "single node cluster"}) }

func (r *request) checkNode() error {
	if r.path["node"] != r.node {
		return errNoObject
	}
	return r.checkRunning()
}

func (r *request) checkConnectionLimit() error {
	if r.amqp.Totals().Connections >= r.options.MaxAMQPConnections {
		return r.judge(failed("node connection limit is reached"))
	}
	return r.judge(passed)
}

// shortOfMemory is true while some publisher waits for memory. No threshold blocks them all.
func (s *Server) shortOfMemory() bool { return !s.store.ShortOfDisk() && s.amqp.Totals().Blocked > 0 }

func (r *request) checkAlarms() error {
	type alarm struct {
		Node     string `json:"node"`
		Resource string `json:"resource"`
	}
	outcome := struct {
		verdict
		Alarms []alarm `json:"alarms,omitzero"`
	}{verdict: failed("There are alarms in effect")}
	switch {
	case r.store.ShortOfDisk():
		outcome.Alarms = []alarm{{r.node, "disk"}}
	case r.shortOfMemory():
		outcome.Alarms = []alarm{{r.node, "memory"}}
	default:
		outcome.verdict = passed
	}
	return r.judge(outcome)
}

func (r *request) checkPort() error {
	port, err := strconv.Atoi(r.path["port"])
	if err != nil {
		return badRequest("Invalid port")
	}
	var ports []int
	for _, endpoint := range r.options.Endpoints {
		ports = append(ports, endpoint.Addr.Port)
	}
	if slices.Contains(ports, port) {
		return r.judge(struct {
			verdict
			Port int `json:"port"`
		}{passed, port})
	}
	return r.judge(struct {
		verdict
		Missing int   `json:"missing"`
		Ports   []int `json:"ports"`
	}{failed("No active listener"), port, ports})
}

var protocolAliases = map[string]string{
	"amqp091": "amqp", "amqp0.9.1": "amqp", "amqp0-9-1": "amqp", "amqp0_9_1": "amqp", "amqps": "amqp/ssl",
	"http1": "http", "http1.1": "http", "http_api": "http", "management": "http",
}

func (r *request) checkProtocols() error {
	outcome := struct {
		verdict
		Protocols []string `json:"protocols"`
		Missing   []string `json:"missing,omitzero"`
	}{verdict: passed}
	for _, endpoint := range r.options.Endpoints {
		outcome.Protocols = append(outcome.Protocols, endpoint.Protocol)
	}
	for wanted := range strings.SplitSeq(strings.ToLower(r.path["protocols"]), ",") {
		if !slices.Contains(outcome.Protocols, wanted) && !slices.Contains(outcome.Protocols, protocolAliases[wanted]) {
			outcome.verdict, outcome.Missing = failed("No active listener"), append(outcome.Missing, wanted)
		}
	}
	return r.judge(outcome)
}

var daysIn = map[string]int{"days": 1, "weeks": 7, "months": 30, "years": 365}

func (r *request) checkCertificates() error {
	within, err := strconv.ParseUint(r.path["within"], 10, 20)
	if err != nil {
		return badRequest("Invalid expiration value.")
	}
	days, known := daysIn[strings.ToLower(r.path["unit"])]
	if !known {
		return badRequest("Time unit not recognised. Supported units: days, weeks, months, years.")
	}
	var dates []string
	for _, certificate := range r.options.Certificates() {
		if certificate.NotAfter.Before(time.Now().AddDate(0, 0, int(within)*days)) {
			dates = append(dates, certificate.NotAfter.UTC().Format(time.DateTime))
		}
	}
	type expiry struct {
		listener
		ExpiresOn []string `json:"certfile_expires_on"`
	}
	outcome := struct {
		verdict
		Expired []expiry `json:"expired,omitzero"`
	}{verdict: passed}
	for _, l := range r.listeners() {
		if l.TLS && dates != nil {
			outcome.verdict, outcome.Expired = failed("Certificates expiring"), append(outcome.Expired, expiry{l, dates})
		}
	}
	return r.judge(outcome)
}
