package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/redrive-nats/redrive/flows"
)

const defaultFlowFile = "flows.yaml"

// flowSource says where the flows come from: a file, or four variables.
type flowSource struct {
	file     string
	subjects []string
	url      flows.Secret
	attempts int
	delay    time.Duration
}

type flowVariables struct {
	File        text `envconfig:"REDRIVE_FLOWS"`
	Subjects    text `envconfig:"REDRIVE_SUBJECTS"`
	ReceiverURL text `envconfig:"REDRIVE_RECEIVER_URL"`
	Attempts    text `envconfig:"REDRIVE_ATTEMPTS"`
	Delay       text `envconfig:"REDRIVE_DELAY"`
}

// variableOfKey names the variable behind a key of flows.Single.
var variableOfKey = map[string]string{
	"flows.default.subjects":       "REDRIVE_SUBJECTS",
	"receivers.default.http.url":   "REDRIVE_RECEIVER_URL",
	"flows.default.retry.attempts": "REDRIVE_ATTEMPTS",
	"flows.default.retry.delay":    "REDRIVE_DELAY",
}

func (p *problems) flowSource() flowSource {
	var v flowVariables
	envconfig.MustProcess("", &v)
	source := flowSource{
		file:     string(v.File),
		url:      flows.Secret(v.ReceiverURL),
		attempts: p.number("REDRIVE_ATTEMPTS", v.Attempts, flows.MaxAttempts),
		delay:    p.duration("REDRIVE_DELAY", v.Delay, 0),
	}
	if v.Subjects != "" {
		source.subjects = strings.Fields(strings.ReplaceAll(string(v.Subjects), ",", " "))
	}
	return source
}

// LoadFlows returns the prepared flows: those of file if it is not empty, else
// of REDRIVE_FLOWS, else the one that the variables describe, else of flows.yaml.
func (s Settings) LoadFlows(file string) (*flows.Config, error) {
	source := s.flows
	file = cmp.Or(file, source.file)
	switch {
	case file != "" && source.subjects != nil:
		return nil, fmt.Errorf("REDRIVE_SUBJECTS: describes a flow without a file, but the file %s is named too; use one of them", file)
	case file != "":
		return flows.LoadIn(file, s.Namespace)
	case source.subjects != nil || source.url != "" || source.attempts != 0 || source.delay != 0:
		return source.single(s.Namespace)
	}
	cfg, err := flows.LoadIn(defaultFlowFile, s.Namespace)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s in this folder; name a flow file, set REDRIVE_SUBJECTS and REDRIVE_RECEIVER_URL, "+
			"or try `redrive demo`", defaultFlowFile)
	}
	return cfg, err
}

func (f flowSource) single(namespace string) (*flows.Config, error) {
	if len(f.subjects) == 0 || f.url == "" {
		return nil, errors.New("REDRIVE_SUBJECTS, REDRIVE_RECEIVER_URL: a flow without a file needs both, such as orders.> and https://erp.example.com/orders")
	}
	cfg, err := flows.Single(f.subjects, f.url.Reveal(), f.attempts, f.delay).Prepare(namespace)
	found, _ := errors.AsType[flows.Problems](err)
	for i, problem := range found {
		key, _, _ := strings.Cut(problem.Key, "[")
		found[i].Key = cmp.Or(variableOfKey[key], problem.Key)
	}
	return cfg, err
}
