// Package settings reads Redrive's environment variables and connects to NATS.
package settings
