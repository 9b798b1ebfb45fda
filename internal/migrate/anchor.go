package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	anchorBytes = 1024 // of a body, by which it is recognised
	maxPage     = 10_000
)

// anchor is the newest message that an earlier run copied into a stream.
type anchor struct {
	sourceOffset int64
	bodyBytes    int
	bodyStart    []byte
}

func (a *anchor) matches(body []byte) bool {
	return len(body) == a.bodyBytes && bytes.HasPrefix(body, a.bodyStart)
}

type streamRead struct {
	Offset   string `json:"offset"`
	Until    string `json:"until"`
	Count    int64  `json:"count"`
	Encoding string `json:"encoding"`
	Truncate int    `json:"truncate"`
}

type streamMessage struct {
	PayloadBytes int    `json:"payload_bytes"`
	Payload      []byte `json:"payload"`
	Properties   struct {
		Headers wire.Table `json:"headers"`
	} `json:"properties"`
}

// findAnchor searches the target's stream from its end, past whatever was published
// there since. It returns nil if nothing was ever copied.
func (l *link) findAnchor(ctx context.Context, name string) (*anchor, error) {
	_, until, err := l.readTarget(ctx, name, "next", "next")
	for span := int64(1); err == nil && until > 0; span = min(span*100, maxPage) {
		from := max(0, until-span)
		var found *anchor
		var kept int64
		if found, kept, err = l.searchTarget(ctx, name, from, until); found != nil || err != nil {
			return found, err
		}
		if kept < until-from {
			return nil, errors.New("retention or a purge at the target has removed the record of what was copied: delete the stream there to copy it anew")
		}
		until = from
	}
	return nil, err
}

// searchTarget returns the newest copy in a range of offsets, and how many messages the range has.
func (l *link) searchTarget(ctx context.Context, name string, from, until int64) (newest *anchor, kept int64, err error) {
	for from < until {
		page, next, err := l.readTarget(ctx, name, strconv.FormatInt(from, 10), strconv.FormatInt(until, 10))
		if err != nil {
			return nil, 0, err
		}
		for _, m := range page {
			if offset, copied := m.Properties.Headers[OffsetHeader].(int64); copied {
				newest = &anchor{offset, m.PayloadBytes, m.Payload}
			}
		}
		kept += int64(len(page))
		if next <= from {
			break
		}
		from = next
	}
	return newest, kept, nil
}

func (l *link) readTarget(ctx context.Context, name, from, until string) (page []streamMessage, next int64, err error) {
	answer, err := apiclient.Send(ctx, l.Target, http.MethodPost, apiclient.API("queues", l.vhost, name, "stream"),
		streamRead{Offset: from, Until: until, Count: maxPage, Encoding: "base64", Truncate: anchorBytes})
	if err == nil {
		next, err = strconv.ParseInt(answer.Header.Get("X-Stream-Next-Offset"), 10, 64)
	}
	if err == nil {
		page, err = apiclient.Decode[[]streamMessage](answer.Body)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("read the stream at the target: %w", err)
	}
	return page, next, nil
}
