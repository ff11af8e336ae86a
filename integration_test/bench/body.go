//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Every body has its number and its publish time at fixed offsets, in JSON and
// XML alike, so that the receiver needs no parser.
const (
	numberAt = len(`{"at":"`)
	timeAt   = numberAt + 8
	stampEnd = timeAt + 19
)

// order returns a document of exactly size bytes, made of items. The field that
// expressions read comes last.
func order(size int, xml bool) []byte {
	head, item := `{"at":"%s","items":[`, `{"sku":"A-%05d","name":"hex bolt M8","quantity":12,"price":4.75},`
	tail := `{"note":"%s"}],"customer":"acme"}`
	if xml {
		head, item = `<o at="%s">`, `<item sku="A-%05d"><name>hex bolt M8</name><quantity>12</quantity></item>`
		tail = `<note>%s</note><customer>acme</customer></o>`
	}
	body := fmt.Appendf(nil, head, strings.Repeat("0", stampEnd-numberAt))
	room := size - len(tail) + len("%s")
	for i := 0; len(body)+len(fmt.Sprintf(item, i)) <= room; i++ {
		body = fmt.Appendf(body, item, i)
	}
	return fmt.Appendf(body, tail, strings.Repeat("x", room-len(body)))
}

func stamp(body []byte, number int, at time.Time) {
	copy(body[numberAt:], fmt.Sprintf("%08d%019d", number, at.UnixNano()))
}

func readStamp(body []byte) (number int, at time.Time, ok bool) {
	if len(body) < stampEnd {
		return 0, at, false
	}
	number, numberErr := strconv.Atoi(string(body[numberAt:timeAt]))
	nanos, timeErr := strconv.ParseInt(string(body[timeAt:stampEnd]), 10, 64)
	return number, time.Unix(0, nanos), numberErr == nil && timeErr == nil && number >= 0
}
