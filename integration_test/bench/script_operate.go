//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// operateAll has the worker fill the bucket, reads it through each interface,
// and then empties it a quarter at a time.
func (r *run) operateAll() error {
	if err := r.escalate(); err != nil {
		return err
	}
	r.restartProfiles()
	quarter := r.Messages / 4
	limit := strconv.Itoa(quarter)
	command := func(want string, args ...string) func() error {
		return func() error { _, _, err := r.operate(want, args...); return err }
	}
	for _, step := range []struct {
		metric
		entries int
		do      func() error
	}{
		{cliList, r.Messages, r.listAll},
		{cliSearch, r.Messages, command(strconv.Itoa(r.Messages), "list", "--group", "--contains", "acme")},
		{apiList, r.Messages, r.pageAll},
		{cliRetry, quarter, command(limit+" delivered", "retry", "--all", "--limit", limit)},
		{apiRetry, quarter, func() error { return r.operateByAPI("redrive", "delivered", quarter) }},
		{cliDiscard, quarter, command(limit+" discarded", "discard", "--all", "--yes", "--limit", limit)},
		{apiDiscard, quarter, func() error { return r.operateByAPI("discard", "discarded", quarter) }},
	} {
		start := time.Now()
		err := step.do()
		if err = r.note(step.metric, float64(step.entries)/time.Since(start).Seconds(), err); err != nil {
			return err
		}
	}
	_, err := r.awaitStream(bucket, r.Messages-4*quarter)
	return err
}

type lineCount int

func (n *lineCount) Write(p []byte) (int, error) {
	*n += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func (r *run) listAll() error {
	var lines lineCount
	cmd := r.command("", "list", "--json")
	cmd.Stdout = &lines
	if err := cmd.Run(); err != nil || int(lines) != r.Messages {
		return errors.Join(err, fmt.Errorf("it printed %d of %d entries", lines, r.Messages))
	}
	return nil
}

// pageAll searches each page and does not parse it, which would take longer than serving it.
func (r *run) pageAll() error {
	listed := 0
	for cursor, more := "", true; more; {
		page, err := r.get(r.consumers[0].addr, "/api/entries?limit=1000"+cursor)
		if err != nil {
			return err
		}
		listed += bytes.Count(page, []byte(`"status":"escalated"`))
		_, next, found := bytes.Cut(page, []byte(`"next":"`))
		next, _, _ = bytes.Cut(next, []byte(`"`))
		cursor, more = "&cursor="+url.QueryEscape(string(next)), found
	}
	if listed != r.Messages {
		return fmt.Errorf("the pages held %d of %d entries", listed, r.Messages)
	}
	return nil
}

func (r *run) operateByAPI(action, outcome string, entries int) error {
	var op struct {
		ID, Phase string
		Totals    map[string]int
	}
	addr := r.consumers[0].addr
	body, err := r.call(http.MethodPost, addr, fmt.Sprintf("/api/entries/%s?all=true&limit=%d", action, entries))
	for err == nil {
		if err = json.Unmarshal(body, &op); err != nil || op.Phase != "running" {
			break
		}
		if err = r.sleep(pollEvery / 2); err == nil {
			body, err = r.get(addr, "/api/operations/"+op.ID)
		}
	}
	if err == nil && op.Totals[outcome] != entries {
		err = fmt.Errorf("the operation ended as %s", body)
	}
	return err
}
