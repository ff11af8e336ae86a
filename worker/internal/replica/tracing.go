package replica

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/redrive-nats/redrive/worker/internal/receivers"
)

const tracerName = "github.com/redrive-nats/redrive/worker"

// traced records a span around each attempt of a receiver.
type traced struct {
	receivers.Receiver
	tracer trace.Tracer
	name   string
}

func (t traced) Send(ctx context.Context, r *receivers.Request) receivers.Result {
	var w3c propagation.TraceContext
	carrier := propagation.MapCarrier{"traceparent": r.HeaderValue("traceparent"), "tracestate": r.HeaderValue("tracestate")}
	ctx, span := t.tracer.Start(w3c.Extract(ctx, carrier), "send "+t.name,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(
			attribute.String("redrive.flow", r.Flow), attribute.String("redrive.receiver", t.name),
			attribute.String("redrive.id", r.ID), attribute.Int("redrive.attempt", r.Attempt),
		))
	defer span.End()
	w3c.Inject(ctx, carrier)
	r.Trace = carrier["traceparent"]

	result := t.Receiver.Send(ctx, r)
	span.SetAttributes(attribute.String("redrive.outcome", result.Outcome.String()))
	if result.Reason != "" {
		span.SetAttributes(attribute.String("redrive.reason", string(result.Reason)))
		span.SetStatus(codes.Error, result.Record.Error)
	}
	return result
}
