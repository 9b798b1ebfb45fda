package main

// With cgo, Pebble takes its memtables from malloc. Once glibc has seen one
// freed, it carves the next from per-thread arenas that it does not give back,
// and a busy broker grows by hundreds of megabytes. A fixed threshold keeps each
// in a mapping of its own.

/*
#include <malloc.h>

static void fix_mmap_threshold(void) {
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}
*/
import "C"

func init() { C.fix_mmap_threshold() }
