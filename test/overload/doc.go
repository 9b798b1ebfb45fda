// Package overload tests the broker when memory, disk or file descriptors run
// short. Most tests run the real program and ask Linux what it holds.
package overload
