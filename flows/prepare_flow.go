package flows

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxConcurrency = 65536

var (
	streamForm = regexp.MustCompile(`^[^\s.*>/\\\pC]{1,255}$`)
	eventTypes = []EventType{Escalated, Retried, Completed, Waiting, Discarded, Outage, Restored}
)

func (p *preparation) flow(name string, f Flow) *Flow {
	key := "flows." + name
	f.Name = name
	f.forgetNamespace()
	f.Subjects = p.subjects(key+".subjects", f.Subjects)
	p.source(key, &f)
	f.To = p.destinations(key+".to", f.To)
	f.Pick = p.expr(key+".pick", f.Pick, seesMessage)
	f.Concurrency = p.count(key+".concurrency", f.Concurrency, 64, maxConcurrency)
	f.Retry = p.retry(key+".retry", f.Retry)
	p.store(key+".store", &f)
	if f.Redrive != nil {
		f.Redrive = p.redrive(key+".redrive", *f.Redrive)
	}
	if f.Order != nil {
		f.Order = p.order(key+".order", *f.Order)
	}
	f.ConversationID = p.expr(key+".conversation_id", f.ConversationID, seesMessage)
	f.Notify = p.notifications(key+".notify", f.Notify)
	f.Events = word(p, key+".events", f.Events, EventsFailures, EventsAll)
	return &f
}

func (f *Flow) forgetNamespace() {
	if f.Store.Bucket == f.derived.bucket {
		f.Store.Bucket = ""
	}
	if f.Stream == f.derived.stream {
		f.Stream = ""
	}
	if f.Start == f.derived.start {
		f.Start = ""
	}
	f.derived = derived{}
}

// source settles which stream a flow reads.
func (p *preparation) source(key string, f *Flow) {
	escalations := p.ownStream("ESCALATIONS")
	if f.Stream == "" && slices.ContainsFunc(f.Subjects, p.isEscalation) {
		f.Stream, f.derived.stream = escalations, escalations
	}
	if f.Stream == escalations && f.Start == "" {
		f.Start, f.derived.start = StartNew, StartNew
	}
	if f.MaxBytes < 0 {
		p.add(key+".max_bytes", "is negative; use a size such as 10GiB")
	}
	switch {
	case f.Stream == escalations:
		p.existingStream(key, f)
		for i, subject := range f.Subjects {
			if !SubjectsOverlap(subject, p.namespace+".escalated.*.*.*") {
				p.add(itemKey(key+".subjects", i), "%q matches no escalation, and this flow reads only those; they are on %s.escalated.<flow>.<receiver>.<id>, so end with >, and give other subjects a flow of their own", subject, p.namespace)
			}
		}
	case f.Stream != "":
		p.existingStream(key, f)
		if strings.HasPrefix(f.Stream, p.ownStream("FLOW_")) || f.Stream == p.ownStream("LOG") {
			p.add(key+".stream", "%q is one of Redrive's own streams; to feed one flow from another, use a nats.publish receiver", f.Stream)
		}
	case !p.unread[key+".stream"]:
		if f.Start != "" {
			p.add(key+".start", "applies to an existing stream only; name it with stream, or remove start")
		}
		p.checkCapture(key+".subjects", f.Subjects)
	}
}

func (p *preparation) ownStream(name string) string { return strings.ToUpper(p.namespace) + "_" + name }

func (p *preparation) isEscalation(subject string) bool {
	return strings.HasPrefix(subject, p.namespace+".escalated.")
}

func (p *preparation) existingStream(key string, f *Flow) {
	if !streamForm.MatchString(f.Stream) {
		p.add(key+".stream", `%q is not a stream's name, which has no spaces and none of . * > / \`, f.Stream)
	}
	if f.Start == "" && !p.unread[key+".start"] {
		p.add(key+".stream", "needs start beside it; write start: new for the messages to come, or start: all for those it holds now too")
	}
	f.Start = word(p, key+".start", f.Start, StartNew, StartAll)
	if f.MaxBytes > 0 {
		p.add(key+".max_bytes", "bounds a flow's own stream, but this flow reads %s; remove it", f.Stream)
	}
}

func (p *preparation) destinations(key string, given []string) []string {
	p.require(key, len(given) > 0, "name the receiver that gets the messages")
	for i, name := range given {
		p.knownReceiver(itemKey(key, i), name)
		if slices.Contains(given[:i], name) {
			p.add(itemKey(key, i), "%q is listed twice; remove one", name)
		}
	}
	return slices.Clone(given)
}

func (p *preparation) knownReceiver(key, name string) {
	switch {
	case p.Receivers[name] != nil || p.unread["receivers"] || p.full():
	case len(p.Receivers) == 0:
		p.add(key, "there is no receiver %q; define it under receivers", name)
	default:
		p.add(key, "there is no receiver %q; %s", name, suggest(name, sortedKeys(p.Receivers)))
	}
}

func (p *preparation) store(key string, f *Flow) {
	if f.Store.Bucket == "" {
		f.Store.Bucket, f.derived.bucket = p.namespace, p.namespace
	}
	if !nameForm.MatchString(f.Store.Bucket) {
		p.add(key+".bucket", "%s", notAName(f.Store.Bucket))
	}
	f.Store.CustomStatus = p.template(key+".custom_status", f.Store.CustomStatus, seesFailure)
}

func (p *preparation) order(key string, o Order) *Order {
	p.require(key+".key", o.Key != nil, `give an expression, such as 'header("Queue")'`)
	o.Key = p.expr(key+".key", o.Key, seesMessage)
	o.OnEscalation = word(p, key+".on_escalation", o.OnEscalation, Hold, Skip)
	return &o
}

func (p *preparation) notifications(listKey string, given []Notify) []Notify {
	all, seen := slices.Clone(given), map[[2]string]bool{}
	for i := range all {
		n, key := &all[i], itemKey(listKey, i)
		p.require(key+".events", len(n.Events) > 0, "list the events to tell of, such as [retry, escalated]")
		n.Events = slices.Clone(n.Events)
		for j, event := range n.Events {
			n.Events[j] = word(p, itemKey(key+".events", j), cmp.Or(event, " "), eventTypes...)
			pair := [2]string{n.To, string(n.Events[j])}
			if seen[pair] {
				p.add(itemKey(key+".events", j), "%s is already told of %s events; remove one", n.To, event)
			}
			seen[pair] = true
		}
		if p.require(key+".to", n.To != "", "name the receiver to tell"); n.To != "" {
			p.knownReceiver(key+".to", n.To)
		}
		p.rate(key+".throttle", n.Throttle)
		n.Throttle = cmp.Or(n.Throttle, Rate{Count: 10, Per: 10 * time.Minute})
	}
	return all
}
