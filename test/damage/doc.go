// Package damage holds the black-box tests that damage a data directory or make
// its disk fail, and then see what the broker, the check and a salvage make of it.
package damage
