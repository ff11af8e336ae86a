ARG GO_IMAGE=golang:1.26-alpine

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/redrive ./cmd/redrive \
    && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/empty /tmp
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build /out/redrive /usr/local/bin/redrive
# The embedded server is off, so that a forgotten NATS_URL is an error, not a
# queue that vanishes with the container.
ENV REDRIVE_EMBEDDED_ADDR=off \
    REDRIVE_DATA_DIR=/data \
    REDRIVE_HTTP_ADDR=:8484
# Mount the flow file as /etc/redrive/flows.yaml.
WORKDIR /etc/redrive
USER 65532:65532
EXPOSE 8484
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s --retries=3 CMD ["redrive", "healthcheck"]
ENTRYPOINT ["redrive"]
CMD ["run"]
