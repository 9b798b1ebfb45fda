//go:build !race

package exchange

const poolsKeepEverything = true
