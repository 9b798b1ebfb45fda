// Package api tests the HTTP API from outside, through rabbit-hole and raw requests.
// Every answer is checked against openapi.yaml.
package api
