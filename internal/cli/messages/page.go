package messages

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"

	"github.com/sluicemq/sluice/internal/apiclient"
)

// pageMessages is the most that the API gives in one answer.
const pageMessages = 10_000

// fetchPage decodes an answer as it arrives, into the memory of an earlier page.
func fetchPage[Query any](ctx context.Context, client *apiclient.Client, path apiclient.Path, query Query, page []Message) ([]Message, http.Header, error) {
	body, err := json.Marshal(query)
	if err != nil {
		return nil, nil, err
	}
	response, err := client.Open(ctx, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	err = json.UnmarshalRead(response.Body, &page, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	switch {
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case err != nil:
		return nil, nil, fmt.Errorf("the answer from %s broke off: %w", client, err)
	}
	return page, response.Header, nil
}

// Browse prints up to count of a queue's ready messages, after skipping some.
func Browse(ctx context.Context, client *apiclient.Client, queue apiclient.Path, skip, count uint64, printer *Printer) (err error) {
	var page []Message
	for count > 0 {
		query := map[string]uint64{"skip": skip, "count": min(count, pageMessages)}
		if page, _, err = fetchPage(ctx, client, queue.Join("browse"), query, page); err != nil || len(page) == 0 {
			return err
		}
		if err := printer.printAll(page); err != nil {
			return err
		}
		skip, count = skip+uint64(len(page)), count-min(count, uint64(len(page)))
	}
	return nil
}
