// Package backup tests that a broker starts from a backup of a running one.
package backup
