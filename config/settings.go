package config

import (
	"math"
	"strings"
	"time"
)

const (
	messageSizeLimit   = 128 * MiB
	minTransientMemory = 1 * MiB
	minMemoryLimit     = 64 * MiB
	minDiskFreeLimit   = 1 * MiB
	maxDiskFreeLimit   = 1 << 60
	maxConnections     = 10_000_000
	maxHeartbeat       = math.MaxUint16 * time.Second // connection.tune has 16 bits for it
	maxConsumerTimeout = 365 * 24 * time.Hour
)

// A setting is one thing a user can choose. Its name is its flag and its key in
// a file, and gives its environment variable.
type setting struct {
	name  string
	usage string // a `quoted` word becomes the flag's placeholder
	value value
}

// settings is the only list of them: flags, variables, file keys and validation all derive from it.
var settings = []setting{
	{
		name:  "data-dir",
		usage: "`directory` that holds messages and definitions",
		value: directory(func(c *Config) *string { return &c.DataDir }),
	},
	{
		name:  "amqp-listen",
		usage: "`host:port` for AMQP clients",
		value: address(func(c *Config) *string { return &c.AMQPListen }),
	},
	{
		name:  "http-listen",
		usage: "`host:port` for the health check",
		value: address(func(c *Config) *string { return &c.HTTPListen }),
	},
	{
		name:  "log-level",
		usage: "least severe `level` to log: debug, info, warn or error",
		value: choice(func(c *Config) *LogLevel { return &c.LogLevel }, LogDebug, LogInfo, LogWarn, LogError),
	},
	{
		name:  "log-format",
		usage: "log `format`: console, json, or auto for console on a terminal only",
		value: choice(func(c *Config) *LogFormat { return &c.LogFormat }, LogAuto, LogConsole, LogJSON),
	},
	{
		name:  "heartbeat",
		usage: "heartbeat `timeout` proposed to clients; 0 proposes none",
		value: seconds(func(c *Config) *time.Duration { return &c.Heartbeat }, maxHeartbeat),
	},
	{
		name:  "consumer-timeout",
		usage: "`time` a delivery may stay unacknowledged before its channel is closed; 0 is no limit",
		value: seconds(func(c *Config) *time.Duration { return &c.ConsumerTimeout }, maxConsumerTimeout),
	},
	{
		name:  "max-message-size",
		usage: "largest `size` of a message body",
		value: size(func(c *Config) *ByteSize { return &c.MaxMessageSize }, 1, messageSizeLimit),
	},
	{
		name:  "transient-memory",
		usage: "`size` of the memory for non-persistent messages, which spill to disk beyond it",
		value: size(func(c *Config) *ByteSize { return &c.TransientMemory }, minTransientMemory, math.MaxInt64),
	},
	{
		name:  "memory-limit",
		usage: "`size` of the broker's memory budget; auto is 60% of the container's or the machine's",
		value: sizeOrAuto(func(c *Config) *ByteSize { return &c.MemoryLimit }, minMemoryLimit, math.MaxInt64),
	},
	{
		name:  "disk-free-limit",
		usage: "`size` of the free disk space below which publishers are blocked; auto is at most 128 MiB",
		value: sizeOrAuto(func(c *Config) *ByteSize { return &c.DiskFreeLimit }, minDiskFreeLimit, maxDiskFreeLimit),
	},
	{
		name:  "max-connections",
		usage: "largest `number` of AMQP connections",
		value: count(func(c *Config) *int { return &c.MaxConnections }, maxConnections),
	},
}

func variableFor(name string) string {
	return "SLUICE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}
