package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"pinot-router/internal/pinot/sql"
)

// The code in this file must read a request as a broker will. Wherever the two could differ it gives up, and then a
// limited caller is refused, while any other gets a broker by a guess.

// parameters reads the query string. Pinot takes a bare semicolon, as after SET, for part of the value.
func (o *outbound) parameters() (url.Values, error) {
	values, err := url.ParseQuery(strings.ReplaceAll(o.rawQuery, ";", "%3B"))
	if err != nil {
		return nil, fmt.Errorf("the query string is not URL-encoded: %w", err)
	}
	return values, nil
}

// database is the header of that name. Pinot joins repeated ones.
func (o *outbound) database() string { return strings.Join(o.header.Values("Database"), ",") }

// sqlRequest is the queries in a request. Only /query/compare has several.
type sqlRequest struct {
	queries []string
	options string
}

func (o *outbound) readSQL() (sqlRequest, error) {
	if o.method != http.MethodPost {
		parameters, err := o.parameters()
		if err != nil {
			return sqlRequest{}, err
		}
		if len(parameters["sql"]) != 1 || !utf8.ValidString(parameters.Get("sql")) {
			return sqlRequest{}, errors.New("there must be one parameter sql, in UTF-8")
		}
		return sqlRequest{queries: parameters["sql"]}, nil
	}
	if !o.plainUTF8() {
		return sqlRequest{}, errors.New("the body is not plain UTF-8")
	}
	// A struct would also take "SQL" for "sql", which Pinot does not. Of repeated keys, both take the last.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(o.body, &fields); err != nil {
		return sqlRequest{}, errors.New("the body is not a JSON object")
	}
	var request sqlRequest
	for _, key := range [...]string{"sql", "sqlV1", "sqlV2", "pql", "queryOptions"} {
		raw, present := fields[key]
		if !present {
			continue
		}
		var text string
		if json.Unmarshal(raw, &text) != nil {
			return sqlRequest{}, fmt.Errorf("the field %s is not a string", key)
		}
		if key == "queryOptions" {
			request.options = text
		} else {
			request.queries = append(request.queries, text)
		}
	}
	if request.queries == nil {
		return sqlRequest{}, errors.New("the body has no field sql")
	}
	return request, nil
}

func (o *outbound) plainUTF8() bool {
	for _, contentType := range o.header.Values("Content-Type") {
		_, parameters, err := mime.ParseMediaType(contentType)
		if charset := parameters["charset"]; err != nil || charset != "" && !strings.EqualFold(charset, "utf-8") {
			return false
		}
	}
	return len(o.header.Values("Content-Encoding")) == 0 && utf8.Valid(o.body)
}

// tables names all that the request reads, on whichever engines its path runs it.
func (r sqlRequest) tables(path string, limits sql.Env) ([]sql.TableRef, error) {
	engines := []bool{path == "/query"}
	if path == "/query/compare" {
		engines = []bool{false, true}
	}
	var all []sql.TableRef
	for _, text := range r.queries {
		for _, multiStage := range engines {
			tables, err := sql.RequestTables(text, r.options, multiStage, limits)
			if err != nil {
				return nil, err
			}
			all = append(all, tables...)
		}
	}
	return all, nil
}

// text is all that a request says, for guesses and searches that need not be exact.
func (o *outbound) text(r sqlRequest) string {
	if r.queries != nil {
		return strings.Join(r.queries, "\n") + "\n" + r.options
	}
	unescaped, _ := url.QueryUnescape(o.rawQuery) // nothing, if it is malformed
	// In JSON, the n of \n would cling to the next word.
	return unescaped + "\n" + strings.NewReplacer(`\n`, " ", `\t`, " ", `\r`, " ").Replace(string(o.body))
}
