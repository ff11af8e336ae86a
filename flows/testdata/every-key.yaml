namespaces: {so: "urn:sales-order"}

x-patient: &patient
  attempts: 20
  delay: 1m

receivers:
  erp:
    http:
      url: "https://erp.example.com/orders/{{ .body.id }}?api-key=query-secret"
      method: put
      headers: {X-Key: "Key ${ERP_KEY}", X-Order: '{{ xpath("//so:ID") }}', User-Agent: ""}
      forward_headers: ["X-Tenant", "X-Trace-*"]
      sign: ["whsec_c2lnbmluZy1zZWNyZXQ="]
      basic: {user: redrive, password: basic-secret}
      csrf: {url: "https://erp.example.com/"}
      tls: {ca: ca.pem, cert: client.pem, key: client.key}
    map: '{order: .body.id}'
    outcome: 'if .response.body.ok == false then "escalate" else null end'
    timeout: 5s
    ack: application
    ack_timeout: 2d
    correlate:
      subjects: ["erp.confirmations"]
      sent: '.body.id'
      reply: '.body.orderId'
      status: 'if .body.ok == true then "positive" else "permanent" end'
    rate: 100/s
    breaker: {after: 5, probe: 10s}
  crm:
    http:
      url: "${CRM_URL}"
  shop:
    http:
      url: "https://shop.example.com/in"
      oauth2: {token_url: "https://login.example.com/token", client_id: me, client_secret: oauth-secret, scopes: [write]}
  billing: {nats: {request: billing.charge}}
  archive: {nats: {publish: "archive.{{ .subject }}"}, ack: none}
  charge: {handler: true}
  ops:
    email: {to: [ops@example.com], subject: "Order {{ .body.id }}: {{ .event }}", body: "{{ .error }}"}

flows:
  orders:
    subjects: ["orders.>"]
    max_bytes: 10GiB
    to: [erp, crm, billing, archive]
    pick: 'header("ReceiverAddress")'
    concurrency: 8
    retry:
      <<: *patient
      delay: 2s
      factor: 1.5
      max_delay: 1h
      jitter: 0
      statuses: [401, 5XX, 408-409]
    store:
      bucket: failed
      custom_status: "Failed: {{ .reason }}"
    redrive: {every: 1m, batch: 10, max_redrives: 50, reasons: [http_404, Timeout]}
    order: {key: 'header("Queue")', on_escalation: Skip}
    conversation_id: .body.customer.id
    notify:
      - {events: [retry, escalated], to: ops, throttle: 3/h}
    events: all
  payments:
    subjects: payments.>
    stream: PAYMENTS
    start: all
    to: charge
    retry: {schedule: [5s, 5m, 30m]}
    redrive: {cron: "*/5 8-18 * * MON-FRI", reasons: all}
  exceptions: {subjects: redrive.escalated.orders.>, to: charge}
