package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// startTracing exports spans by OTLP over HTTP. The SDK reads the endpoint,
// headers, sampler and batching from the OTEL_* variables.
func startTracing(ctx context.Context, log zerolog.Logger) (*sdktrace.TracerProvider, error) {
	logTracingErrors(log)
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("tracing: %w", err)
	}
	res, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "redrive"), attribute.String("service.version", buildVersion())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	log.Info().Msg("exporting traces by OTLP over HTTP")
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(res)), nil
}

func logTracingErrors(log zerolog.Logger) {
	log = log.Sample(&zerolog.BurstSampler{Burst: 2, Period: time.Minute})
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn().Err(err).Msg("tracing failed") }))
	// The SDK's own line quotes the value, which for a header is a secret.
	otel.SetLogger(funcr.New(func(_, _ string) {
		log.Warn().Msg("OpenTelemetry ignored a value that it cannot read; check the OTEL_* variables")
	}, funcr.Options{}))
}

// stopTracing sends the last spans. A dead collector delays the exit only briefly.
func stopTracing(provider *sdktrace.TracerProvider) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if err := provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
