// Package config defines the broker's settings and loads them from flags, the
// environment and a file.
package config

import (
	"errors"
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

	// The listeners are host:port addresses, or Off. Port 0 picks a free one.
	AMQPListen  string
	AMQPSListen string
	HTTPListen  string
	HTTPSListen string

	// TLSCert and TLSKey are PEM files, for both TLS listeners. Without TLSKey the
	// key is in TLSCert. They and TLSClientCA are read again when they change.
	TLSCert, TLSKey string
	// TLSClientCA is a PEM file of the authorities that sign clients' certificates.
	TLSClientCA   string
	TLSMinVersion TLSVersion
	// TLSLoginName is the part of its certificate that names an EXTERNAL client.
	TLSLoginName LoginName
	// These turn away a client that has no certificate from TLSClientCA.
	AMQPSRequireClientCert, HTTPSRequireClientCert bool

	// AdminUser is the administrator that a new data directory starts with, in place
	// of guest. It needs AdminPassword or AdminPasswordFile.
	AdminUser         string
	AdminPassword     Secret
	AdminPasswordFile string
	// LoadDefinitions is a definitions file to import at each start.
	LoadDefinitions string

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

// Off is the address of a listener that is not wanted.
const Off = "off"

// TLSVersion is a version of TLS.
type TLSVersion string

// The versions of TLS that the broker speaks.
const (
	TLS12 TLSVersion = "1.2"
	TLS13 TLSVersion = "1.3"
)

// LoginName is a part of a certificate.
type LoginName string

// The subject, its common name, and the first alternative name of each kind.
const (
	LoginDistinguishedName LoginName = "distinguished-name"
	LoginCommonName        LoginName = "common-name"
	LoginDNS               LoginName = "dns"
	LoginEmail             LoginName = "email"
	LoginURI               LoginName = "uri"
)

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
		AMQPSListen:     Off,
		HTTPSListen:     Off,
		TLSMinVersion:   TLS12,
		TLSLoginName:    LoginDistinguishedName,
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
			return s.invalid(s.value.format(&c), err)
		}
	}
	return c.checkTogether()
}

// checkTogether also refuses a setting that would have no effect, as whoever gave
// it believes that it protects something.
func (c Config) checkTogether() error {
	amqps, https := c.AMQPSListen != Off, c.HTTPSListen != Off
	hasPassword := c.AdminPassword != "" || c.AdminPasswordFile != ""
	switch {
	case c.AMQPListen == Off && !amqps:
		return errors.New("amqp-listen and amqps-listen are both off")
	case (amqps || https) && c.TLSCert == "":
		return errors.New("amqps-listen and https-listen need tls-cert")
	case !amqps && !https && c.TLSCert+c.TLSKey+c.TLSClientCA != "":
		return errors.New("tls-cert, tls-key and tls-client-ca have no effect without amqps-listen or https-listen")
	case c.AMQPSRequireClientCert && (!amqps || c.TLSClientCA == ""):
		return errors.New("amqps-require-client-cert needs amqps-listen and tls-client-ca")
	case c.HTTPSRequireClientCert && (!https || c.TLSClientCA == ""):
		return errors.New("https-require-client-cert needs https-listen and tls-client-ca")
	case c.TLSClientCA != "" && !amqps && !c.HTTPSRequireClientCert:
		return errors.New("tls-client-ca has no effect without amqps-listen or https-require-client-cert")
	case c.AdminPassword != "" && c.AdminPasswordFile != "":
		return errors.New("give admin-password or admin-password-file, not both")
	case c.AdminUser != "" && !hasPassword:
		return errors.New("admin-user needs admin-password or admin-password-file")
	case c.AdminUser == "" && hasPassword:
		return errors.New("admin-password and admin-password-file need admin-user")
	}
	return nil
}
