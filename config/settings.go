package config

import (
	"fmt"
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

func (s setting) invalid(text string, cause error) error {
	if s.value.kind() == secretKind || strings.Contains(text, "admin-password:") {
		return fmt.Errorf("invalid %s: %w", s.name, cause)
	}
	return fmt.Errorf("invalid %s %q: %w", s.name, text, cause)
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
		usage: "`host:port` for AMQP clients, or off",
		value: address(func(c *Config) *string { return &c.AMQPListen }),
	},
	{
		name:  "amqps-listen",
		usage: "`host:port` for AMQP clients over TLS, such as :5671, or off",
		value: address(func(c *Config) *string { return &c.AMQPSListen }),
	},
	{
		name:  "http-listen",
		usage: "`host:port` for the management API, metrics and health checks, or off",
		value: address(func(c *Config) *string { return &c.HTTPListen }),
	},
	{
		name:  "https-listen",
		usage: "`host:port` for the same over TLS, such as :15671, or off",
		value: address(func(c *Config) *string { return &c.HTTPSListen }),
	},
	{
		name:  "tls-cert",
		usage: "PEM `file` of the broker's certificate, and then its intermediates",
		value: optionalFile(func(c *Config) *string { return &c.TLSCert }),
	},
	{
		name:  "tls-key",
		usage: "PEM `file` of its private key, unless that is in tls-cert",
		value: optionalFile(func(c *Config) *string { return &c.TLSKey }),
	},
	{
		name:  "tls-client-ca",
		usage: "PEM `file` of the authorities that sign clients' certificates",
		value: optionalFile(func(c *Config) *string { return &c.TLSClientCA }),
	},
	{
		name:  "tls-min-version",
		usage: "oldest TLS `version` to accept: 1.2 or 1.3",
		value: numeric(choice(func(c *Config) *TLSVersion { return &c.TLSMinVersion }, TLS12, TLS13)),
	},
	{
		name:  "tls-login-name",
		usage: "`part` of its certificate that names an EXTERNAL client: distinguished-name, common-name, dns, email or uri",
		value: choice(func(c *Config) *LoginName { return &c.TLSLoginName }, LoginDistinguishedName, LoginCommonName, LoginDNS, LoginEmail, LoginURI),
	},
	{
		name:  "amqps-require-client-cert",
		usage: "refuse AMQP clients over TLS that have no certificate from tls-client-ca",
		value: onOff(func(c *Config) *bool { return &c.AMQPSRequireClientCert }),
	},
	{
		name:  "https-require-client-cert",
		usage: "refuse HTTPS clients that have no certificate from tls-client-ca",
		value: onOff(func(c *Config) *bool { return &c.HTTPSRequireClientCert }),
	},
	{
		name:  "admin-user",
		usage: "`name` of the administrator that a new data directory starts with, in place of guest",
		value: optionalName(func(c *Config) *string { return &c.AdminUser }),
	},
	{
		name:  "admin-password",
		usage: "that user's `password`; other users of the machine can see a flag, so prefer admin-password-file",
		value: password(func(c *Config) *Secret { return &c.AdminPassword }),
	},
	{
		name:  "admin-password-file",
		usage: "`file` that holds that password",
		value: optionalFile(func(c *Config) *string { return &c.AdminPasswordFile }),
	},
	{
		name:  "load-definitions",
		usage: "definitions `file` from Sluice, RabbitMQ or LavinMQ to import at each start",
		value: optionalFile(func(c *Config) *string { return &c.LoadDefinitions }),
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
