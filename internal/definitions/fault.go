package definitions

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unicode/utf8"

	"github.com/sluicemq/sluice/internal/wire"
)

// explain rewords an error from reading the value at path, which begins at start.
// The library's own texts name Go types and quote the input. It passes nil on.
func (p *parser) explain(err error, start int64, path string) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return p.errorAt(start+semantic.ByteOffset, path+string(semantic.JSONPointer)+" "+wanted(semantic))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return p.errorAt(int64(len(p.text)), "the file ends before the JSON is complete")
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at := start + syntactic.ByteOffset
		return p.errorAt(at, p.syntaxFault(syntactic, at))
	}
	return err
}

func wanted(fault *json.SemanticError) string {
	if fault.GoType == reflect.TypeFor[wire.Table]() {
		return fmt.Sprintf("must be an object, with names of at most 255 bytes, numbers that fit in 64 bits and at most %d levels", wire.MaxTableDepth)
	}
	switch fault.GoType.Kind() {
	case reflect.String:
		return "must be a string"
	case reflect.Bool:
		return "must be true or false, without quotes"
	case reflect.Int64:
		return "must be a whole number, without quotes or a decimal point"
	case reflect.Slice:
		return "must be an array"
	}
	return "must be an object"
}

func (p *parser) syntaxFault(fault *jsontext.SyntacticError, at int64) string {
	rest := p.text[min(at, int64(len(p.text))):]
	char, size := utf8.DecodeRune(rest)
	switch {
	case errors.Is(fault, jsontext.ErrDuplicateName):
		return fmt.Sprintf("%.60q is given twice", fault.JSONPointer.LastToken())
	case char == 0 || char == utf8.RuneError && size == 1:
		return "this is not UTF-8 text: save the file as UTF-8"
	case char == '/' || char == '#':
		return "JSON has no comments"
	case char == '\\':
		return `this is not an escape that JSON has: write a backslash as \\`
	case bytes.ContainsRune([]byte("'‘’“”"), char):
		return `JSON takes only straight double quotes (")`
	case char == '\u00a0':
		return "JSON does not take a no-break space"
	case char == ',' && bytes.IndexAny(bytes.TrimSpace(rest[1:]), "]}") == 0:
		return "JSON takes no comma after the last item"
	}
	return "this is not valid JSON"
}

func (p *parser) errorAt(offset int64, fault string) error {
	before := p.text[:min(offset, int64(len(p.text)))]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %s", bytes.Count(before, []byte("\n"))+1, column, fault)
}
