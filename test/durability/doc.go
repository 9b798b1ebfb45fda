// Package durability holds the black-box tests that stop the broker: cleanly,
// with kill -9, and by cutting the power of a simulated disk.
package durability
