package httpapi

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluicemq/sluice/internal/vhost"
)

const (
	defaultPageSize = 100
	maxPageSize     = 500
	maxFilterBytes  = 1 << 10
)

type page[S, J any] struct {
	FilteredCount int             `json:"filtered_count"`
	ItemCount     int             `json:"item_count"`
	Page          int             `json:"page"`
	PageCount     int             `json:"page_count"`
	PageSize      int             `json:"page_size"`
	TotalCount    int             `json:"total_count"`
	Items         described[S, J] `json:"items"`
}

// described is an array whose items are described one by one as it is written.
type described[S, J any] struct {
	items    []S
	describe func(S) J
	keep     columns
}

func (d described[S, J]) MarshalJSONTo(to *jsontext.Encoder) error {
	if err := to.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for _, item := range d.items {
		if err := json.MarshalEncode(to, narrowed[J]{d.describe(item), d.keep}); err != nil {
			return err
		}
	}
	return to.WriteToken(jsontext.EndArray)
}

// list filters, sorts and pages items, which come in their default order and are
// its to rearrange. Unless it sorts, it describes only those that it sends.
func (r *request) list[S, J any](items []S, name func(S) string, describe func(S) J) error {
	number, size, err := r.pageAskedFor()
	if err != nil {
		return err
	}
	total := len(items)
	if items, err = r.filterByName(items, name); err != nil {
		return err
	}
	if column := r.query.Get("sort"); column != "" {
		items = sortBy(column, items, describe)
	}
	if r.query.Get("sort_reverse") == "true" {
		slices.Reverse(items)
	}
	all := described[S, J]{items, describe, parseColumns(r.query.Get("columns"))}
	if number == 0 {
		// A slow client keeps the whole list in memory.
		if !r.tryMemory(int64(cap(items)) * int64(reflect.TypeFor[S]().Size())) {
			return errBusy
		}
		return r.sendWith(http.StatusOK, all)
	}
	if number-1 > len(items)/size {
		reason := fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", number, size, len(items))
		return &refusal{http.StatusBadRequest, "page_out_of_range", reason}
	}
	all.items = slices.Clone(items[(number-1)*size : min(number*size, len(items))])
	return r.sendWith(http.StatusOK, page[S, J]{
		FilteredCount: len(items), ItemCount: len(all.items), TotalCount: total, Items: all,
		Page: number, PageCount: (len(items) + size - 1) / size, PageSize: size,
	})
}

// listAll is list for items that are their own descriptions.
func (r *request) listAll[J any](items []J, name func(J) string) error {
	return r.list(items, name, func(item J) J { return item })
}

// listNone is for what RabbitMQ can have and Sluice has none of.
func (r *request) listNone() error {
	return r.listAll([]string{}, strings.Clone)
}

// pageAskedFor returns the number 0 for the whole list.
func (r *request) pageAskedFor() (number, size int, err error) {
	if !r.query.Has("page") {
		return 0, 0, nil
	}
	number, numberErr := strconv.Atoi(r.query.Get("page"))
	size, sizeErr := strconv.Atoi(cmp.Or(r.query.Get("page_size"), strconv.Itoa(defaultPageSize)))
	switch {
	case numberErr != nil || sizeErr != nil:
		return 0, 0, badRequest("Pagination parameters are invalid")
	case number < 1 || size < 1 || size > maxPageSize:
		reason := fmt.Sprintf("Invalid pagination parameters: page number %d, page size %d", number, size)
		return 0, 0, &refusal{http.StatusBadRequest, "invalid_pagination_parameters", reason}
	}
	return number, size, nil
}

func (r *request) filterByName[S any](items []S, name func(S) string) ([]S, error) {
	wanted := r.query.Get("name")
	if wanted == "" {
		return items, nil
	}
	if len(wanted) > maxFilterBytes {
		return nil, badRequest("name is longer than %d bytes", maxFilterBytes)
	}
	lower := strings.ToLower(wanted)
	matches := func(text string) bool { return strings.Contains(strings.ToLower(text), lower) }
	if r.query.Get("use_regex") == "true" {
		pattern, err := regexp.Compile("(?i)" + wanted)
		if err != nil {
			return nil, badRequest("name: %v", err)
		}
		matches = pattern.MatchString
	}
	ctx := r.in.Context()
	items = slices.DeleteFunc(items, func(item S) bool { return ctx.Err() != nil || !matches(name(item)) })
	return items, ctx.Err()
}

// inVHost is something that does not itself say where it is.
type inVHost[T any] struct {
	vhost string
	item  T
}

func (r *request) fromEachVHost[T any](items func(*vhost.VHost) []T) (all []inVHost[T]) {
	for _, v := range r.enteredVHosts() {
		all = appendIn(all, v, items(v))
	}
	return all
}

func appendIn[T any](all []inVHost[T], v *vhost.VHost, items []T) []inVHost[T] {
	all = slices.Grow(all, len(items))
	for _, item := range items {
		all = append(all, inVHost[T]{v.Name(), item})
	}
	return all
}
