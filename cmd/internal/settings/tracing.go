package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kelseyhightower/envconfig"
)

type tracingVariables struct {
	Disabled       text `envconfig:"OTEL_SDK_DISABLED"`
	Exporters      text `envconfig:"OTEL_TRACES_EXPORTER"`
	Endpoint       text `envconfig:"OTEL_EXPORTER_OTLP_ENDPOINT"`
	TracesEndpoint text `envconfig:"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"`
	Protocol       text `envconfig:"OTEL_EXPORTER_OTLP_PROTOCOL"`
	TracesProtocol text `envconfig:"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"`
}

// Tracing reports whether the standard OTEL_* variables ask for traces by OTLP
// over HTTP. The error says that they ask for traces in some other way. It is
// apart from Load because a platform often sets these for all its programs, and
// that is no reason to stop deliveries.
func Tracing() (bool, error) {
	var v tracingVariables
	envconfig.MustProcess("", &v)
	exporters := strings.FieldsFunc(strings.ToLower(string(v.Exporters)), func(r rune) bool { return r == ',' || r == ' ' })
	protocol := cmp.Or(v.TracesProtocol, v.Protocol, "http/protobuf")
	switch {
	case strings.EqualFold(string(v.Disabled), "true"), slices.Contains(exporters, "none"):
		return false, nil
	case len(exporters) == 0 && v.Endpoint == "" && v.TracesEndpoint == "":
		return false, nil
	case len(exporters) > 0 && !slices.Contains(exporters, "otlp"):
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER: %q is not supported; use otlp", v.Exporters)
	case !strings.EqualFold(string(protocol), "http/protobuf"):
		return false, fmt.Errorf("the OTLP protocol %q is not supported; use http/protobuf, usually on port 4318", protocol)
	default:
		return true, nil
	}
}
