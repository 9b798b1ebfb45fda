// Package config defines the broker's settings and loads them from flags, the
// environment and a file.
package config

import (
	"fmt"
	"time"
)

// Config is everything a broker needs to start. Begin from [Default] or
// [Ephemeral]; the zero value is not valid.
type Config struct {
	// DataDir is the directory that holds the store.
	DataDir string
	// InMemory keeps the store in memory instead of DataDir, so nothing outlives
	// the broker. It is for embedding: no flag, variable or file can set it.
	InMemory bool

	// AMQPListen and HTTPListen are host:port addresses. Port 0 picks a free one.
	AMQPListen string
	HTTPListen string

	// LogLevel and LogFormat shape the log of `sluice serve`. An embedding
	// program brings its own logger.
	LogLevel  LogLevel
	LogFormat LogFormat

	// Heartbeat is the timeout proposed to clients, in whole seconds. Zero proposes none.
	Heartbeat time.Duration
	// ConsumerTimeout is how long a delivery from a queue may stay unacknowledged
	// before its channel is closed, in whole seconds. Zero is no limit. The
	// argument x-consumer-timeout overrides it.
	ConsumerTimeout time.Duration
	// MaxMessageSize is the largest body a client may publish.
	MaxMessageSize ByteSize
	// TransientMemory is the broker-wide budget for non-persistent messages.
	// Beyond it they spill to disk. It counts up to a quarter of MemoryLimit.
	TransientMemory ByteSize
	// MemoryLimit is the budget for all that the broker holds. Auto is 60% of the
	// container's or the machine's memory.
	MemoryLimit ByteSize
	// DiskFreeLimit is the free space below which publishers are blocked. Auto is
	// 128 MiB, or less on a small disk or with little memory.
	DiskFreeLimit ByteSize
	// MaxConnections is how many AMQP connections may be open, if the process may
	// open enough files.
	MaxConnections int
}

// LogLevel is the least severe kind of entry that gets logged.
type LogLevel string

// The log levels, least severe first.
const (
	LogDebug LogLevel = "debug"
	LogInfo  LogLevel = "info"
	LogWarn  LogLevel = "warn"
	LogError LogLevel = "error"
)

// LogFormat is how log entries are written.
type LogFormat string

// The log formats. LogAuto means LogConsole on a terminal and LogJSON elsewhere.
const (
	LogAuto    LogFormat = "auto"
	LogConsole LogFormat = "console"
	LogJSON    LogFormat = "json"
)

// Default returns the settings of a broker that was given none.
func Default() Config {
	return Config{
		DataDir:         "sluice-data",
		AMQPListen:      "127.0.0.1:5672",
		HTTPListen:      "127.0.0.1:15672",
		LogLevel:        LogInfo,
		LogFormat:       LogAuto,
		Heartbeat:       60 * time.Second,
		ConsumerTimeout: 30 * time.Minute,
		MaxMessageSize:  messageSizeLimit,
		TransientMemory: 32 * MiB,
		MemoryLimit:     Auto,
		DiskFreeLimit:   Auto,
		MaxConnections:  65_536,
	}
}

// Ephemeral returns settings for a throwaway broker, such as one in a test: it
// listens on free loopback ports and stores everything in memory.
func Ephemeral() Config {
	c := Default()
	c.InMemory = true
	c.AMQPListen = "127.0.0.1:0"
	c.HTTPListen = "127.0.0.1:0"
	return c
}

// Validate reports the first setting that a broker cannot run with.
func (c Config) Validate() error {
	for _, s := range settings {
		if err := s.value.check(&c); err != nil {
			return fmt.Errorf("invalid %s %q: %w", s.name, s.value.format(&c), err)
		}
	}
	return nil
}
