//go:build race

package exchange

// Under the race detector a sync.Pool drops items at random.
const poolsKeepEverything = false
