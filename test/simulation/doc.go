// Package simulation crashes a whole broker again and again under a random
// workload, and checks after each restart that it has kept its promises.
//
// A world is one data directory, worked on by several workloads at once, each
// with a model of what it has been told. A life is one broker's time in that
// world: it starts, is audited against the models, is put under load and crashes.
// The crash is a power cut at an operation of a simulated disk, or kill -9 of the
// real program.
//
// A seed fixes the workloads' choices and the points of the crashes. It does not
// fix how goroutines interleave, so a failure may take a few runs to repeat.
// `make soak` runs long.
package simulation
