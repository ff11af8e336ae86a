package demo

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/term"

	"github.com/redrive-nats/redrive/flows"
)

// event is the part of an event's public JSON that the demo shows.
type event struct {
	Type           flows.EventType `json:"type"`
	ID             string          `json:"id"`
	Attempts       int             `json:"attempts"`
	Error          string          `json:"error"`
	Reason         flows.Reason    `json:"reason"`
	ConversationID string          `json:"conversation_id"`
	Key            string          `json:"key"`
	RetryAt        time.Time       `json:"retry_at"`
}

// style is an ANSI graphic rendition.
type style int

const (
	bold   style = 1
	faint  style = 2
	red    style = 31
	green  style = 32
	yellow style = 33
)

type narrator struct {
	Show
	color  bool
	hinted bool
	counts map[flows.EventType]int
}

func newNarrator(s Show) *narrator {
	file, ok := s.Out.(*os.File)
	color := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != ""
	return &narrator{Show: s, color: color, counts: map[flows.EventType]int{}}
}

func (n *narrator) paint(s style, text string) string {
	if !n.color {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", s, text)
}

func (n *narrator) welcome() {
	fmt.Fprintf(n.Out, "%s Orders published to %s go to an unreliable HTTP receiver.\n", n.paint(bold, "Redrive demo."), subject)
	fmt.Fprintf(n.Out, "Each gets %d attempts; one that still fails is stored and escalated. Ctrl-C ends it.\n\n", attempts)
	fmt.Fprintf(n.Out, "  NATS     %s\n", n.Settings.Servers())
	if n.MonitorURL != "" {
		fmt.Fprintf(n.Out, "  Monitor  %s\n", n.MonitorURL)
	}
	fmt.Fprintln(n.Out)
}

func (n *narrator) farewell() {
	fmt.Fprintf(n.Out, "\nDelivered: %d. Retries: %d. Escalated: %d. The demo's data goes with it.\n",
		n.counts[flows.Completed], n.counts[flows.Retried], n.counts[flows.Escalated])
	fmt.Fprintf(n.Out, "For your own receiver, see: %s run --help\n", program())
}

// tell prints one event, and the hints once there is an entry to try them on.
func (n *narrator) tell(data []byte) {
	var e event
	if json.Unmarshal(data, &e) != nil {
		return
	}
	word, s, detail := e.story()
	n.counts[e.Type]++
	fmt.Fprintf(n.Out, "%s  %-10s  %s  %s\n", n.paint(faint, time.Now().Format(time.TimeOnly)),
		e.name(), n.paint(s, fmt.Sprintf("%-9s", word)), printable(detail))
	if !n.hinted && e.Type == flows.Escalated && e.Attempts == attempts {
		n.hinted = true
		n.hints(e.Key)
	}
}

func (e event) story() (word string, s style, detail string) {
	redrive := e.Key != ""
	switch {
	case e.Type == flows.Completed && redrive:
		return "delivered", green, "by a redrive; its entry is gone"
	case e.Type == flows.Completed:
		return "delivered", green, fmt.Sprintf("on attempt %d", e.Attempts)
	case e.Type == flows.Retried && redrive:
		return "failed", red, fmt.Sprintf("redrive: %s; it stays stored", e.Error)
	case e.Type == flows.Retried:
		return "retry", yellow, fmt.Sprintf("attempt %d: %s; again in %s", e.Attempts, e.Error, time.Until(e.RetryAt).Round(time.Second))
	case e.Type == flows.Escalated && e.Attempts < attempts:
		return "escalated", red, fmt.Sprintf("attempt %d: %s; no retry can help", e.Attempts, e.Error)
	case e.Type == flows.Escalated:
		return "escalated", red, fmt.Sprintf("attempt %d: %s; stored", e.Attempts, e.Error)
	default:
		return printable(string(e.Type)), faint, ""
	}
}

func (e event) name() string {
	if e.ConversationID == "" {
		return printable(e.ID)
	}
	return printable(e.ConversationID)
}

// printable keeps what the user publishes from steering the terminal.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
