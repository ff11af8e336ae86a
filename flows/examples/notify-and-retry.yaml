# yaml-language-server: $schema=../flows.schema.json
#
# Retry with notification. A message that fails is retried three times, at a
# fixed interval. A mail announces each retry, and a fourth the final failure.
# Mail goes to the server in REDRIVE_SMTP_URL, from REDRIVE_SMTP_FROM.
#
#   export REDRIVE_SMTP_URL=smtp://127.0.0.1:1025 REDRIVE_SMTP_FROM=redrive@example.com
#   redrive run flows/examples/notify-and-retry.yaml
#   nats pub orders.created '{"id": 7, "customer": "Acme"}'

receivers:
  erp:
    http:
      url: "${RECEIVER_URL:-http://127.0.0.1:8080/orders}"
  ops:
    email:
      to: ["${MAIL_TO:-ops@example.com}"]
      subject: "Order {{ .body.id }}: {{ .event }} after attempt {{ .attempt }}"
      body: |
        {{ if .event == "retry" then "An order failed and will be tried again."
           else "An order failed for good and is in the data store." end }}

        Order:      {{ .body.id }}
        Customer:   {{ .body.customer }}
        Message id: {{ .id }}
        Attempt:    {{ .attempt }}
        Error:      {{ .error }}

flows:
  orders:
    subjects: ["orders.>"]
    to: erp
    retry:
      attempts: 4
      delay: "${RETRY_DELAY:-30s}"
      factor: 1
    notify:
      - events: [retry, escalated]
        to: ops
