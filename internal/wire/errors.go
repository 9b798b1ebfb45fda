package wire

import "fmt"

// ReplyCode says why a channel or connection closes, or a message is returned.
type ReplyCode uint16

// The reply codes that Sluice sends.
const (
	ReplySuccess       ReplyCode = 200
	NoRoute            ReplyCode = 312
	ConnectionForced   ReplyCode = 320
	AccessRefused      ReplyCode = 403
	NotFound           ReplyCode = 404
	ResourceLocked     ReplyCode = 405
	PreconditionFailed ReplyCode = 406
	FrameError         ReplyCode = 501
	SyntaxError        ReplyCode = 502
	CommandInvalid     ReplyCode = 503
	ChannelError       ReplyCode = 504
	UnexpectedFrame    ReplyCode = 505
	ResourceError      ReplyCode = 506
	NotAllowed         ReplyCode = 530
	NotImplemented     ReplyCode = 540
	InternalError      ReplyCode = 541
)

var replyNames = map[ReplyCode]string{
	ReplySuccess:       "REPLY_SUCCESS",
	NoRoute:            "NO_ROUTE",
	ConnectionForced:   "CONNECTION_FORCED",
	AccessRefused:      "ACCESS_REFUSED",
	NotFound:           "NOT_FOUND",
	ResourceLocked:     "RESOURCE_LOCKED",
	PreconditionFailed: "PRECONDITION_FAILED",
	FrameError:         "FRAME_ERROR",
	SyntaxError:        "SYNTAX_ERROR",
	CommandInvalid:     "COMMAND_INVALID",
	ChannelError:       "CHANNEL_ERROR",
	UnexpectedFrame:    "UNEXPECTED_FRAME",
	ResourceError:      "RESOURCE_ERROR",
	NotAllowed:         "NOT_ALLOWED",
	NotImplemented:     "NOT_IMPLEMENTED",
	InternalError:      "INTERNAL_ERROR",
}

func (c ReplyCode) String() string {
	if name, ok := replyNames[c]; ok {
		return name
	}
	return fmt.Sprintf("reply code %d", uint16(c))
}

// ClosesConnection reports whether the code is one that AMQP calls a hard
// error. The others close only the channel.
func (c ReplyCode) ClosesConnection() bool { return c == ConnectionForced || c >= FrameError }

// Error is a refusal that the client hears about.
type Error struct {
	Code   ReplyCode
	Reason string
}

// Errorf returns an *Error with a formatted reason.
func Errorf(code ReplyCode, format string, args ...any) error {
	return &Error{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Error returns the reply text, in the form that RabbitMQ's clients match on.
func (e *Error) Error() string { return e.Code.String() + " - " + e.Reason }

// ArgumentError says what is wrong with one entry of an arguments table.
type ArgumentError struct{ Name, Reason string }

// BadArgument returns an *ArgumentError with a formatted reason.
func BadArgument(name, format string, args ...any) error {
	return &ArgumentError{Name: name, Reason: fmt.Sprintf(format, args...)}
}

func (e *ArgumentError) Error() string { return fmt.Sprintf("invalid arg '%s': %s", e.Name, e.Reason) }
